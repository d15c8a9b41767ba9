"""The editor in Chromium with 200 nodes, beside the same editor with 5.

python -m tests.benchmarks.canvas
"""

import os
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.support.browser import CHROMIUM
from tests.support.server import Server, prepare_home

TRIES = 5

# From the start of navigation to the first frame after the editor has drawn its graph and is listening.
WATCH_READY = """
window.usable = new Promise(resolve => new MutationObserver(
  () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
).observe(document, {subtree: true, attributeFilter: ["data-ready"]}));
"""
OPEN_PANEL = """key => new Promise(resolve => {
  const start = performance.now();
  const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
  document.getElementById("panel-content").addEventListener("htmx:afterSwap", painted, {once: true});
  document.querySelector(`[data-key="${key}"] .node-body`).click();
})"""
# The pointer moves once in every frame, so each frame has the node and its edges to redraw.
DRAG = """async () => {
  const body = document.querySelector('[data-key="s1"] .node-body');
  const {x, y} = body.getBoundingClientRect();
  const send = (type, by) => body.dispatchEvent(
    new PointerEvent(type, {bubbles: true, clientX: x + 20 + by, clientY: y + 20 + by / 2})
  );
  send("pointerdown", 0);
  const start = await new Promise(requestAnimationFrame);
  let now;
  for (let frame = 0; frame < 120; frame++) {
    send("pointermove", 10 + 8 * Math.abs(30 - frame % 60));
    now = await new Promise(requestAnimationFrame);
  }
  send("pointerup", 0);
  return 120000 / (now - start);
}"""


def agent_of(count):
    """Chains of agent steps in which every tenth step is a branch. It has no positions, so it is laid out too."""
    steps, edges = [], []
    for n in range(count - 1):
        if n % 10 == 2:
            rule = {"left": "{{topic}}", "op": "contains", "right": str(n)}
            steps.append({"id": f"s{n}", "type": "branch", "paths": [{"name": "a", "when": rule}, {"name": "b"}]})
        else:
            steps.append({"id": f"s{n}", "type": "agent", "prompt": f"Write part {n} about {{{{topic}}}}."})
        if n:
            side = n % 10 == 0
            source = (n // 10 - 1) // 2 * 10 + 2 if side else n - 1
            edges.append({"from": f"s{source}", "to": f"s{n}"} | ({"path": "ab"[side]} if source % 10 == 2 else {}))
    outputs = [{"name": "Answer", "format": "text", "from": "s0"}]
    inputs = [{"name": "topic"}]
    return {"format": 1, "name": "Large", "inputs": inputs, "steps": steps, "edges": edges, "outputs": outputs}


def measure(context, agent_id):
    """Each figure by the clock, then in CPU time of the page's main thread, which other programs don't disturb."""
    page = context.new_page()
    page.add_init_script(WATCH_READY)
    tools = context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration") * 1000

    page.goto(f"/agents/{agent_id}/edit")
    usable, loaded = page.evaluate("usable"), busy()
    panel, opened = page.evaluate(OPEN_PANEL, "s3"), busy()
    page.get_by_role("button", name="Fit").click()
    fitted, frames, dragged = busy(), page.evaluate(DRAG), busy()
    page.evaluate("import('/static/designer/editor/store.js').then(({store}) => (store.undo(), store.flush()))")
    page.close()
    return usable, loaded, frames, (dragged - fitted) / 120, panel, opened - loaded


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder), prepare_home(Path(folder))).start()
        try:
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            context = browser.new_context(base_url=server.url, viewport={"width": 1440, "height": 900})
            context.request.get(server.link, max_redirects=0)
            agents = {count: server.create_agent(agent_of(count)) for count in (5, 200)}
            tries = [{count: measure(context, key) for count, key in agents.items()} for _ in range(TRIES)]
        finally:
            server.stop()
    print(f"Median of {TRIES}, on {os.cpu_count()} cores")
    line = "usable after {:.0f} ms ({:.0f} CPU); drags at {:.0f} fps ({:.1f} CPU ms each); panel {:.0f} ms ({:.0f} CPU)"
    for count in agents:
        print(f"{count:3} nodes:", line.format(*map(median, zip(*(each[count] for each in tries), strict=True))))


if __name__ == "__main__":
    main()
