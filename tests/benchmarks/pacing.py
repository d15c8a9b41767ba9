"""The model client beside a bare asyncio.gather, on the simulator.

uv run python -m tests.benchmarks.pacing [CASE]...
"""

import asyncio
import sys
import time

import openai

from designer.llm.client import connect
from designer.llm.target import Target
from designer.llm.types import Model, Request
from tests.support.simulator import running_simulator

LIMITED = {"latency": 0.4, "speed": 100, "rpm": 500, "tpm": 200_000}
CASES = {  # requests, notes in each, characters of filler, the simulator's flags
    "large": (40, 25, 3_700, LIMITED),
    "small": (1_000, 1, 700, LIMITED),
    "instant": (3_000, 1, 700, {}),
}
AT_ONCE = 300


def prompt(number, notes, filler):
    facts = "".join(f"Note K{100_000 + number * notes + n} says that all is well today here. " for n in range(notes))
    return [{"role": "user", "content": "word " * (filler // 5) + ". " + facts}]


async def bare(url, prompts):
    async with openai.AsyncOpenAI(
        base_url=url, api_key="key", max_retries=1_000, http_client=openai.DefaultAioHttpClient()
    ) as api:
        await gather(
            lambda m: api.post("/chat/completions", cast_to=object, body={"model": "sim", "messages": m}), prompts
        )


async def ours(url, prompts):
    async with connect(Target(Model("env", url, "sim"), url, "key")) as client:
        await gather(lambda messages: client.ask(Request(messages)), prompts)


async def gather(ask, prompts):
    waiting = iter(prompts)

    async def work():
        for messages in waiting:
            await ask(messages)

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))


def main(names):
    with running_simulator() as warm_up:
        for loop in (bare, ours):
            asyncio.run(loop(warm_up.url, [prompt(0, 1, 0)]))
    print(f"{'case':8} {'loop':5} {'seconds':>8} {'tokens':>8} {'429s':>6} {'CPU ms a request':>17}")
    for name in names:
        count, notes, filler, flags = CASES[name]
        prompts = [prompt(number, notes, filler) for number in range(count)]
        for loop in (bare, ours):
            with running_simulator(**flags) as simulator:
                started = time.process_time()
                asyncio.run(loop(simulator.url, prompts))
                cpu, stats = time.process_time() - started, simulator.stats()
            tokens = stats["prompt_tokens"] + stats["completion_tokens"]
            refused = stats.get("status_429", 0) / stats["requests"]
            figures = f"{stats['busy_seconds']:8.1f} {tokens:8,} {refused:6.1%} {cpu / count * 1000:17.2f}"
            print(f"{name:8} {loop.__name__:5} {figures}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
