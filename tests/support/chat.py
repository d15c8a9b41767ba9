"""Scripted replies that drive the chat."""

from tests.support.agents import calls, rule, says


def output(name, format, step):
    return calls("set_output", name=name, format=format, description="What was asked for", **{"from": step})


def connect(source, target, **path):
    return calls("connect", **{"from": source, "to": target}, **path)


TABLE = output("Rows", "table", "triage")
WRONG_TABLE = output("Rows", "table", "triag")

CONTRACT_REQUEST = (
    "Read these contracts. If any has uncapped liability, write me a Word memo; "
    "otherwise just tell me that there are no issues."
)
CONTRACT_REVIEW = [
    calls("set_agent", name="Contract review"),
    calls("set_input", name="contracts", type="files"),
    calls(
        "set_step",
        id="read",
        name="Read each contract",
        type="batch_transform",
        source="{{contracts}}",
        task="Find what the contract says about liability.",
        columns=[{"name": "liability", "type": "choice", "choices": ["capped", "uncapped"]}],
    ),
    calls(
        "set_step",
        id="uncapped",
        type="table",
        source="{{read}}",
        operations=[{"op": "filter", "column": "liability", "test": "==", "value": "uncapped"}],
    ),
    calls(
        "set_step",
        id="any",
        name="Any uncapped?",
        type="branch",
        paths=[{"name": "some", "when": rule("{{uncapped.rows}}", ">", "0")}, {"name": "none"}],
    ),
    calls("set_step", id="memo", type="agent", prompt="Write a Word memo on these contracts: {{uncapped}}"),
    calls("set_step", id="all_clear", type="agent", prompt="Say that there are no issues."),
    connect("read", "uncapped"),
    connect("uncapped", "any"),
    connect("any", "memo", path="some"),
    connect("any", "all_clear", path="none"),
    output("Memo", "file", "memo"),
    output("No issues", "text", "all_clear"),
    says("It reads each contract, and writes a **Word memo** only if one leaves liability uncapped."),
]
