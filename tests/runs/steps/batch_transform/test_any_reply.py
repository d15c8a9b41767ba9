"""Whatever the model replies, each row ends once: with its own valid answer, or failed with a reason."""

import asyncio
import json
import re
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from designer.definition.steps.batch_transform import BatchTransform
from designer.errors import UserError
from designer.formats.tables import TableInfo
from designer.llm.types import Model, Reply, RequestFailed
from runs.steps.batch_transform.asking import Asker
from runs.steps.batch_transform.items import Item
from runs.steps.batch_transform.job import Job
from runs.steps.batch_transform.prompts import Prompts, as_data
from runs.steps.batch_transform.source import Source
from runs.steps.contract.results import Exchange, RunOptions

COLUMNS = [{"name": "n", "type": "integer"}, {"name": "kind", "type": "choice", "choices": ["even", "odd"]}]
STEP = BatchTransform(id="b", type="batch_transform", columns=COLUMNS)

leaves = st.none() | st.booleans() | st.floats() | st.text(max_size=8) | st.sampled_from(["r1", "r2", "n", "}", '"'])
junk = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(leaves.map(str), inner), max_leaves=5
)
place = st.integers(0, 400)
damages = st.one_of(
    st.tuples(st.sampled_from(["none", "drop", "cut", "shift", "repeat", "split", "refuse", "fail"]), place, st.none()),
    st.tuples(st.sampled_from(["row", "value", "whole", "wrap", "prose"]), place, junk),
)


def right(number):
    return [number, ["even", "odd"][number % 2]]


def reply_to(request, damage):
    kind, at, extra = damage
    numbers = [int(n) for n in re.findall(r'^r\d+ "(\d+)"$', request.messages[-1]["content"], re.MULTILINE)]
    pairs = [[f"r{key}", dict(zip(("n", "kind"), right(n), strict=True))] for key, n in enumerate(numbers, 1)]
    one = at % len(pairs)
    match kind:
        case "fail":
            return RequestFailed("Refused.", ("too_long", "filtered", "unavailable")[at % 3])
        case "drop":
            del pairs[one]
        case "row":
            pairs[one][1] = extra
        case "value":
            pairs[one][1]["kind"] = extra
        case "shift":
            pairs = [[f"r{key}", answer] for key, (_, answer) in enumerate(pairs, 2 * (at % 2))]
        case "repeat" if one:
            pairs[one][0] = pairs[one - 1][0]
        case "split":
            answers = [answer for _, answer in [*pairs[: one + 1], *pairs[one:]]]
            pairs = [[f"r{key}", answer] for key, answer in enumerate(answers, 1)]
    text = "{" + ",".join(f"{json.dumps(key)}:{json.dumps(answer)}" for key, answer in pairs) + "}"
    texts = {
        "cut": text[:at],
        "whole": json.dumps(extra),
        "prose": str(extra),
        "wrap": f"{extra}\n```json\n{text}\n```",
    }
    return Reply(texts.get(kind, text), {}, {"cut": "length", "refuse": "refusal"}.get(kind, "stop"))


@given(st.integers(1, 25), st.lists(damages, min_size=1, max_size=12), st.booleans())
def test_any_replies_leave_each_row_right_or_failed(count, script, proven):
    asked, outcomes = [], []

    async def exchange(request, rows):
        asked.append(rows)
        return Exchange("id", reply_to(request, script[len(asked) % len(script)]))

    prompts = Prompts(STEP, "Task", ["n"], plain=False, documents=False)
    source = Source("a.csv", TableInfo(["n"], count), table=object())
    job = Job(STEP, source, Model("c", "e", "m"), "Task", prompts, [0], [], "key", 25)
    pack = [Item(str(n), [str(n)], [(n, [str(n)])]) for n in range(count)]
    for item in pack:
        prompts.write_entry(item)
    ctx = SimpleNamespace(exchange=exchange, options=RunOptions(), emit=lambda *_, **__: None)
    asker = Asker(job, ctx, lambda item, outcome: outcomes.append(outcome))
    if proven:
        asker.doubts.clear()
    try:
        asyncio.run(asker.answer(pack))
    except* UserError:
        assert all(outcome.error for outcome in outcomes)  # it gives up only if no row was answered
        count = None

    assert count is None or sorted(int(outcome.key) for outcome in outcomes) == list(range(count))
    for outcome in outcomes:
        assert outcome.lines == ([] if outcome.error else [right(int(outcome.key))])
    assert len(asked) <= 10 * len(pack)


@given(
    st.lists(st.lists(st.sampled_from(["r", "1", "23", "\\", "n", "\n", "\r", "\t", '"', " ", "é", "٣"])).map("".join))
)
def test_no_cell_can_pose_as_a_key_and_none_is_changed(cells):
    line = as_data(cells)
    assert json.loads(line) == cells
    assert not re.search(r"\br[0-9]+\b|\n", line)
