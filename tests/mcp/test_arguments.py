import asyncio
from types import SimpleNamespace

from pydantic import BaseModel

from designer.definition.steps.mcp import Mcp
from designer.outside.mcp.values import McpTool
from runs.steps.mcp.arguments import arguments_for


class Line(BaseModel):
    code: str
    count: int


class Order(BaseModel):
    first: Line | None = None
    lines: list[Line] | None = None
    sizes: list[int] | None = None


def test_cells_take_their_types_inside_optional_and_nested_models():
    tool = McpTool("order", "", "", Order.model_json_schema(), {}, False)
    line = '{"code": "{{row.n}}", "count": "{{row.n}}"}'
    step = Mcp(id="a", type="mcp", arguments={"first": line, "lines": f"[{line}]", "sizes": ["{{row.n}}"]})
    arguments = asyncio.run(arguments_for(step, tool, SimpleNamespace(look_up=lambda reference: "2")))
    assert arguments == {"first": {"code": "2", "count": 2}, "lines": [{"code": "2", "count": 2}], "sizes": [2]}
