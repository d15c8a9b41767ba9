"""The benchmark's work, and two plain loops that do it with no storage and no trace.

python -m tests.benchmarks.batch_baselines ROWS_A_REQUEST IN.csv OUT.csv [REQUESTS_A_MINUTE TOKENS_A_MINUTE]
"""

import asyncio
import csv
import json
import random
import sys
import time
from pathlib import Path

TASK = (
    "You sort support tickets for an online shop that sells household goods. Read each ticket and decide which team "
    "should answer it. Billing handles charges, invoices and refunds of money. Delivery handles parcels that are late, "
    "lost or damaged on the way. Returns handles goods that the customer wants to send back or exchange. Account "
    "handles passwords, addresses and personal data. Anything else is other. When a ticket raises several matters, "
    "choose the one that the customer asks about first. Also copy out the order reference exactly as it is written "
    "in the ticket, with its leading letter."
)
CATEGORIES = ["billing", "delivery", "returns", "account", "other"]
COLUMNS = [
    {"name": "category", "type": "choice", "choices": CATEGORIES, "description": "The team that should answer"},
    {"name": "ref", "description": "The order reference"},
]
WORDS = ["parcel", "late", "refund", "please", "charged", "twice", "the", "my", "kettle", "still", "waiting", "since"]
AT_ONCE = 64
FIRST_MARKER = 1_000_000


def write_tickets(path, count, changed_every=0):
    """Rows of about 120 characters. The marker in each tells the simulator its answer."""
    dice = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "message"])
        for number in range(count):
            text = f"About order K{FIRST_MARKER + number}: {' '.join(dice.choices(WORDS, k=22))}"[:113]
            writer.writerow([f"T-{number}", text + ("!" if changed_every and number % changed_every == 0 else ".")])


def count_right(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = enumerate(csv.DictReader(file), FIRST_MARKER)
        return sum((row["category"], row["ref"]) == (CATEGORIES[n % 5], f"K{n}") for n, row in rows)


def strict(properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def body_for(rows, keyed):
    schema = strict({"category": {"type": "string", "enum": CATEGORIES}, "ref": {"type": "string"}})
    lines = [",".join(row) for row in rows]
    if keyed:
        schema = strict({f"r{n + 1}": {"$ref": "#/$defs/row"} for n in range(len(rows))}) | {"$defs": {"row": schema}}
        lines = [f"r{n + 1} {line}" for n, line in enumerate(lines)]
    return {
        "model": "sim",
        "messages": [{"role": "system", "content": TASK}, {"role": "user", "content": "\n".join(lines)}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}},
    }


async def main(size, source, target, requests_a_minute=0, tokens_a_minute=0):
    """With limits it is the careful loop, which is told them and spaces its requests out. Both heed Retry-After."""
    import openai

    with Path(source).open(newline="") as file:
        header, *rows = csv.reader(file)
    packs = (rows[start : start + size] for start in range(0, len(rows), size))
    next_turn = time.monotonic() - 9  # an endpoint allows a burst of ten seconds' worth

    async def ask(client, pack):
        nonlocal next_turn
        body = body_for(pack, keyed=size > 1)
        for attempt in range(30):
            if requests_a_minute:
                next_turn += max(60 / requests_a_minute, len(json.dumps(body)) / 4 * 60 / tokens_a_minute)
                await asyncio.sleep(next_turn - time.monotonic())
            try:
                reply = await client.post("/chat/completions", body=body, cast_to=object)
                answer = json.loads(reply["choices"][0]["message"]["content"])
                answers = [answer[f"r{n + 1}"] for n in range(len(pack))] if size > 1 else [answer]
                return [[each["category"], each["ref"]] for each in answers]
            except openai.RateLimitError as error:
                await asyncio.sleep(int(error.response.headers["retry-after-ms"]) / 1000 * random.uniform(1, 1.5))
            except (openai.APIError, ValueError, KeyError):
                await asyncio.sleep(0.1 * attempt)
        return [["", ""]] * len(pack)

    async def work(client):
        for pack in packs:
            for row, cells in zip(pack, await ask(client, pack), strict=True):
                row += cells

    async with openai.AsyncOpenAI(max_retries=0, http_client=openai.DefaultAioHttpClient()) as client:
        await asyncio.gather(*(work(client) for _ in range(AT_ONCE)))
    with Path(target).open("w", newline="") as file:
        csv.writer(file).writerows([[*header, "category", "ref"], *rows])


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2], sys.argv[3], *map(int, sys.argv[4:])))
