"""The evaluation that docs/performance.md reports: one message for each of BANKING77's 77 intents, drawn with a seed.

    BRANCHLINE_LOCAL_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct uv run python -m tests.benchmarks.banking77 TEST.csv

TEST.csv is banking_data/test.csv of PolyAI-LDN/task-specific-datasets (Casanueva et al., 2020; CC BY 4.0).
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

MANAGE = Path(__file__).resolve().parents[2] / "manage.py"
SEED = 77


def write_set(source, folder):
    texts = defaultdict(list)
    with source.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            texts[row["category"]].append(row["text"])
    draw = random.Random(SEED)
    sample = [(draw.choice(texts[label]), label) for label in sorted(texts)]
    draw.shuffle(sample)
    with (folder / "sample.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("text", "category"), *sample])

    column = {"name": "category", "type": "choice", "choices": sorted(texts), "description": "The customer's intent"}
    task = "Sort each message to a bank by what the customer is asking about."
    agent = {
        "format": 1,
        "name": "Banking intents",
        "inputs": [{"name": "messages", "type": "file"}],
        "steps": [
            {"id": "sort", "type": "batch_transform", "source": "{{messages}}", "task": task, "columns": [column]}
        ],
        "outputs": [{"name": "Sorted", "format": "file", "from": "sort"}],
    }
    # One file is both the input and the expected result, so its category column is hidden from the agent.
    evaluation_set = {
        "format": 1,
        "name": "BANKING77 sample",
        "agent": "agent.json",
        "cases": [{"name": "Sample", "inputs": {"messages": "@sample.csv"}, "expected": {"Sorted": "@sample.csv"}}],
        "evaluators": [{"type": "csv_exact_match", "columns": ["category"], "line_by_line": True}],
    }
    (folder / "agent.json").write_text(json.dumps(agent))
    (folder / "set.json").write_text(json.dumps(evaluation_set))
    return folder / "set.json"


def main(source):
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, MANAGE, "eval", write_set(source, Path(folder)), "--json"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    if not report.get("results"):
        sys.exit(json.dumps(report, indent=2))
    result = report["results"][0]
    low, high = result["interval"]
    given = Counter(row["actual"]["category"] for row in result["rows"] if row["actual"])
    print(f"{report['model']}: {result['passed']} of {result['total']} passed, 95% interval {low:.1%} to {high:.1%}")
    print(f"Rows by status: {result['counts']}")
    print(f"It used {len(given)} labels, most often {given.most_common(3)}")
    print(f"{report['usage']['tokens']:,} tokens, {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
