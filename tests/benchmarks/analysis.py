"""Information analysis on the simulator, and the PDF reader, each beside a baseline.

python -m tests.benchmarks.analysis [PDF]
"""

import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import groupby
from pathlib import Path

import psutil

from tests.support.documents import report
from tests.support.server import BRANCHLINE, ROOT, environment, prepare_home
from tests.support.simulator import running_simulator

CONTEXT_TOKENS, DOCUMENTS, FACTS_EACH = 16_000, 5, 10
DEFAULT_PDF = ROOT.parent / "shared" / "data" / "documents" / "irs-1040nr-instructions.pdf"


def children_cpu():
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def analyse(folder, characters, simulator):
    """One `branchline run` in a new data folder, so that no text or answer is reused."""
    home = Path(tempfile.mkdtemp(dir=folder))
    prepare_home(home)
    command = [
        *BRANCHLINE,
        "run",
        ROOT / "tests" / "agents" / "analysis.json",
        "--json",
        "--input",
        "goal=List the sites.",
    ]
    for number in range(DOCUMENTS):
        path = home / f"report-{number}.txt"
        path.write_text(report(characters // DOCUMENTS, range(100 * number, 100 * number + FACTS_EACH), seed=number))
        command += ["--input", f"documents=@{path}"]
    env = environment(home, simulator.env | {"BRANCHLINE_CONTEXT_TOKENS": str(CONTEXT_TOKENS)})
    started, cpu = time.perf_counter(), children_cpu()
    run = json.loads(subprocess.run(command, env=env, cwd=home, capture_output=True, check=True).stdout)
    seconds, cpu = time.perf_counter() - started, children_cpu() - cpu
    trace = subprocess.check_output([*BRANCHLINE, "trace", run["run"]], env=env).splitlines()
    moments = {event["type"]: datetime.fromisoformat(event["at"]) for event in map(json.loads, trace)}
    step_seconds = (moments["step.finished"] - moments["step.started"]).total_seconds()
    facts = len(set(re.findall(r"K\d{6}(?=.*<citation)", run["outputs"][0]["text"])))
    return {"command": seconds, "step": step_seconds, "cpu": cpu, "facts": facts, **run["usage"]}


def replay(simulator):
    """The same requests from a bare client: each stage's all at once, and the stages one after another."""

    def send(body):
        request = urllib.request.Request(f"{simulator.url}/chat/completions", json.dumps(body).encode())
        urllib.request.urlopen(request).read()

    stages = [list(group) for _, group in groupby(simulator.requests(), lambda body: body["messages"][0])]
    started = time.perf_counter()
    for stage in stages:
        with ThreadPoolExecutor(len(stage)) as threads:
            list(threads.map(send, stage))
    return time.perf_counter() - started


def speed(folder):
    with running_simulator(folder / "requests.jsonl", latency=0.4, speed=100, context=CONTEXT_TOKENS) as simulator:
        run, floor = analyse(folder, 10**6, simulator), replay(simulator)
    print(f"A million characters: {run['requests']} requests, {run['facts']} of {DOCUMENTS * FACTS_EACH} facts cited")
    print(f"  stages from a bare client  {floor:5.1f} s")
    print(f"  the step                   {run['step']:5.1f} s  {run['step'] / floor:.2f}x")
    print(
        f"  the whole command          {run['command']:5.1f} s  {run['command'] / floor:.2f}x  {run['cpu']:.1f} CPU s"
    )
    print(f"  prompt tokens per document token  {run['prompt_tokens'] / (10**6 / 4):.2f}")


def scaling(folder):
    with running_simulator(context=CONTEXT_TOKENS) as simulator:
        tiny, one, ten = (analyse(folder, size, simulator)["cpu"] for size in (10**4, 10**6, 10**7))
    print(f"CPU s for 10,000, 1 and 10 million characters: {tiny:.2f}, {one:.2f}, {ten:.2f} ({ten / one:.1f}x)")


def extraction(path):
    import pypdfium2
    from pdfminer.high_level import extract_text

    from designer.formats.documents import extract

    readers = {
        "Branchline": lambda: extract(path, path.name),
        "pdfium, in drawing order": lambda: [
            page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)
        ],
        "pdfminer.six": lambda: extract_text(path),
    }
    print(f"Extracting {path.name}")
    for name, read in readers.items():
        started, cpu = time.perf_counter(), time.process_time()
        read()
        print(f"  {name:26} {time.perf_counter() - started:5.2f} s  {time.process_time() - cpu:5.2f} CPU s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
        scaling(Path(scratch))
    if (pdf := Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_PDF).exists():
        extraction(pdf)
