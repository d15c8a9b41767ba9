// One tool call by a TypeScript client of the protocol's makers. The argument is JSON, and so is the output.
const { sdk, url, token, stdio, tool, args } = JSON.parse(process.argv[2]);
const load = (v1, v2) => require(`@modelcontextprotocol/${sdk === 1 ? `sdk/client/${v1}.js` : `client${v2}`}`);

async function main() {
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  const transport = stdio
    ? new (load("stdio", "/stdio").StdioClientTransport)(stdio)
    : new (load("streamableHttp", "").StreamableHTTPClientTransport)(new URL(url), { requestInit });
  const client = new (load("index", "").Client)({ name: "test", version: "1" });
  await client.connect(transport);
  const { tools } = await client.listTools();
  const progress = [];
  const call = { name: tool, arguments: args };
  const options = { onprogress: (report) => progress.push(report) };
  const result = await (sdk === 1 ? client.callTool(call, undefined, options) : client.callTool(call, options));
  const link = result.content.find((block) => block.type === "resource_link");
  const resource = link && (await client.readResource({ uri: link.uri }));
  await client.close();
  console.log(JSON.stringify({ tools, progress, result, resource }));
}

main();
