"""BANKING77's 77 intents on a real model, with ten training rows of each as examples, beside the nearest example alone.

    BRANCHLINE_LOCAL_MODEL=HuggingFaceTB/SmolLM2-360M-Instruct BRANCHLINE_EMBEDDING_MODEL=Xenova/all-MiniLM-L6-v2 \
    uv run python -m tests.benchmarks.examples TRAIN.csv TEST.csv [--without]

The files are banking_data/ of PolyAI-LDN/task-specific-datasets (Casanueva et al., 2020; CC BY 4.0). Any two with the
columns text and category will do. `--without` also asks the model with no examples.
"""

import argparse
import csv
import json
import os
import random
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.banking77 import SEED, write_set


def read(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return [(row["text"], row["category"]) for row in csv.DictReader(stream)]


def ten_of_each(path):
    rows, draw = defaultdict(list), random.Random(SEED)
    for row in read(path):
        rows[row[1]].append(row)
    return [row for label in sorted(rows) for row in draw.sample(rows[label], min(10, len(rows[label])))]


def start_django(folder):
    """On a data folder of its own. Gives its user."""
    import django
    from django.core.management import call_command

    os.environ |= {"BRANCHLINE_HOME": str(folder), "DJANGO_SETTINGS_MODULE": "designer.project.settings"}
    django.setup()
    call_command("migrate", verbosity=0)
    from django.contrib.auth.models import User

    return User.objects.create_superuser("admin")


def main(train, test, without):
    with tempfile.TemporaryDirectory() as name:
        user = start_django(folder := Path(name))
        from runs.engine.embedding import embed_outside
        from tests.support.engine import rows_of, run_agent, upload
        from tests.support.topics import table

        write_set(test, folder)
        agent, sample = json.loads((folder / "agent.json").read_text()), read(folder / "sample.csv")
        examples = ten_of_each(train)
        messages = {"messages": upload(user, "messages.csv", table("text", [row[:1] for row in sample]))}

        def report(what, labels):
            right = sum(label == row[1] for label, row in zip(labels, sample, strict=True))
            print(f"{what}: {right} of {len(sample)}", flush=True)

        for file in [upload(user, "examples.csv", table("text,category", examples)).id, *[""] * without]:
            agent["steps"][0]["examples"] = file
            run = run_agent(user, agent, messages)
            assert run.outputs, run.error
            what = f"{'With' if file else 'Without'} examples, {run.prompt_tokens + run.completion_tokens:,} tokens"
            report(what, [row[1] for row in rows_of(run.outputs[0]["files"][0])[1:]])
            print(*run.notices, sep="\n")
        vectors = embed_outside(run, [row[0] for row in (*examples, *sample)], folder / "texts")[:]
        nearest = (vectors[len(examples) :] @ vectors[: len(examples)].T).argmax(axis=1)
        report("The nearest example's label", [examples[at][1] for at in nearest])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--without", action="store_true")
    main(**vars(parser.parse_args()))
