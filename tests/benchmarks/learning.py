"""A batch that learns. PolyAI's labels for BANKING77 stand in for a model's answers. Linux and macOS.

uv run python -m tests.benchmarks.learning FOLDER [CASE]...

FOLDER holds banking77-train.csv and banking77-test.csv (Casanueva et al., 2020; CC BY 4.0).
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from designer.llm.embeddings import sources
from designer.llm.embeddings.onnx_model import OnnxModel, read_folder
from runs.steps.learning.features import Describer, unit, with_neighbours
from tests.benchmarks.batch import HOSTED, LIMITS, PRODUCT, ROOT, bench
from tests.support.learning import learn_offline, learner, message, models_answer


def banking(folder):
    rows = []
    for part in ("train", "test"):
        with (folder / f"banking77-{part}.csv").open(encoding="utf-8", newline="") as file:
            rows += [(row["text"], row["category"]) for row in csv.DictReader(file)]
    return rows


def asked(folder, promised=0.95):
    """the share of BANKING77's rows that are asked at 95% promised, at ten seeds, without a run around it"""
    texts, labels = zip(*banking(folder), strict=True)
    files = read_folder(sources.ENGLISH, sources.on_disk(sources.ENGLISH) or sources.download(sources.ENGLISH))
    vectors = OnnxModel(files).embed(texts)
    features = with_neighbours(Describer.fitted(texts, vectors).describe(texts, vectors))
    answers, weights, shares = np.unique(labels, return_inverse=True)[1][:, None], np.ones(len(texts), int), []
    for seed in range(10):
        started = time.process_time()
        shares.append((run := learn_offline(features, answers, weights, promised, seed)).asked)
        seconds = time.process_time() - started
        print(f"  {run.asked:.1%} asked, true agreement {run.agreement:.1%}, {seconds:.0f} CPU s", flush=True)
    print(f"  median {median(shares):.1%}")


def strict(folder):
    """the same at 98%"""
    asked(folder, 0.98)


def promise(_):
    """200 simulated files of 2,000 different rows, a third of them with duplicates, at 95% promised"""
    for kind in ("noisy", "skewed", "overlapping", "random"):
        runs = [learn_offline(*simulated(kind, seed), 0.95, seed) for seed in range(50)]
        print(
            f"  {kind:<12} promise broken in {sum(run.agreement < 0.95 for run in runs)} of 50, "
            f"stated bound wrong in {sum(run.agreement < run.proven for run in runs)}, "
            f"median {median(run.asked for run in runs):.0%} asked, "
            f"verdict after {median(run.taught for run in runs):.0f} rows",
            flush=True,
        )


def simulated(kind, seed, count=2_000):
    dice = np.random.default_rng([seed, *kind.encode()])
    kinds = dice.choice([2, 5, 20])
    shares = 1 / np.arange(1, kinds + 1) ** (3 if kind == "skewed" else 0)
    answers = dice.choice(kinds, count, p=shares / shares.sum())
    spread = 0.15 if kind in ("noisy", "random") else dice.uniform(0.25, 0.4)
    features = unit(np.eye(24)[answers] + dice.normal(0, spread, (count, 24))).astype(np.float32)
    noise = {"noisy": dice.uniform(0.04, 0.15), "skewed": 0.03, "overlapping": 0, "random": 1}[kind]
    answers = np.where(dice.random(count) < noise, dice.integers(kinds, size=count), answers)
    weights = dice.zipf(2, count).clip(max=200) if seed % 3 == 0 else np.ones(count, int)
    return features, answers[:, None], weights


def command(folder):
    """the whole command on BANKING77 at 500 requests and 200,000 tokens a minute, with no embedding kept yet"""
    rows = banking(folder)
    column = {"name": "intent", "type": "choice", "choices": sorted({label for _, label in rows})}
    task, truth = "Sort each message to a bank by what the customer is asking about.", dict(rows)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="") as labels:
        csv.writer(labels).writerows([("text", "category"), *rows])
        labels.flush()
        for learn in ({"agreement": 0.95}, None):
            agent = learner(task=task, columns=[column], learn=learn)
            flags = HOSTED | LIMITS | {"labels": labels.name}
            measure(agent, (text for text, _ in rows), lambda text: [truth[text]], sources.ENGLISH, flags)


def million(_, count=1_000_000):
    """a million different rows and two columns, with no latency, and embeddings from the simulator"""
    dice = random.Random(0)
    measure(learner(), (message(10**7 + number, dice) for number in range(count)), models_answer, "env:sim-embed", {})


def measure(agent, texts, answer_for, embedding_model, flags):
    with bench(PRODUCT, **flags) as contestant:
        folder = contestant.folder
        (folder / "agent.json").write_text(json.dumps(agent))
        with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(["message"])
            csv.writer(file).writerows([text] for text in texts)
        arguments = [sys.executable, "-m", "designer", "run", folder / "agent.json", "--json", "--out", folder / "out"]
        arguments += ["--input", f"tickets=@{folder / 'rows.csv'}"]
        env, started = contestant.env | {sources.VARIABLE: embedding_model}, time.monotonic()
        with (folder / "report.json").open("w") as output:
            megabytes = peak_megabytes(subprocess.Popen(arguments, cwd=ROOT, env=env, stdout=output))
        seconds, report = time.monotonic() - started, json.loads((folder / "report.json").read_text())
        if report["status"] != "completed":
            sys.exit(json.dumps(report, indent=2))
        with Path(report["outputs"][0]["files"][0]["path"]).open(encoding="utf-8-sig", newline="") as file:
            next(rows := csv.reader(file))
            agreed = [row[1 : 1 + len(wanted := answer_for(row[0]))] == wanted for row in rows]
        stats = contestant.simulator.stats()
    print(
        f"  {seconds:.0f} s, {megabytes:.0f} MB with its child processes, {stats['requests']:,} requests, "
        f"{stats['prompt_tokens'] + stats['completion_tokens']:,} tokens, true agreement {np.mean(agreed):.2%}\n"
        f"    {report['outputs'][0]['text']}",
        flush=True,
    )


def peak_megabytes(process):
    parent, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))))
        time.sleep(0.2)
    return peak / 2**20


CASES = {case.__name__: case for case in (asked, strict, promise, command, million)}

if __name__ == "__main__":
    for name in sys.argv[2:] or CASES:
        print(f"{name}: {CASES[name].__doc__}", flush=True)
        CASES[name](Path(sys.argv[1]))
