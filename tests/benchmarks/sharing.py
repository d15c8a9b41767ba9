"""What the sharing rules cost the lists, beside owner-only rules: `python -m tests.benchmarks.sharing`."""

import os
import random
import statistics
import time
from contextlib import ExitStack
from unittest.mock import patch

import django

PEOPLE, AGENTS, RUNS, REPEATS = 50, 1_000, 50_000, 9


def fill():
    """Each agent is shared with three people, and every tenth with everyone too. Returns one person's objects."""
    from django.contrib.auth.models import User

    from designer.models import Agent, Share, StoredFile
    from runs.models import Run

    chance = random.Random(0)
    people = [User.objects.create_user(f"person-{number}") for number in range(PEOPLE)]
    agents = [Agent.objects.create_from({"name": f"Agent {n}"}, chance.choice(people)) for n in range(AGENTS)]
    shares = [Share(agent=agent, role="run") for agent in agents[::10]]
    for agent in agents:
        shares += [
            Share(agent=agent, user=who, role=chance.choice(["run", "edit"])) for who in chance.sample(people, 3)
        ]
    Share.objects.bulk_create(shares)
    runs = Run.objects.bulk_create(
        Run(owner=chance.choice(people), agent=agent, revision=agent.revision, status="completed")
        for agent in chance.choices(agents, k=RUNS)
    )
    files = StoredFile.objects.bulk_create(StoredFile(owner=run.owner, name="a.csv", size=1) for run in runs)
    Run.files.through.objects.bulk_create(
        Run.files.through(run=run, storedfile=file) for run, file in zip(runs, files, strict=True)
    )
    return runs[0].owner, files[0]


def cpu_ms(work):
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        work()
        times.append(1000 * (time.process_time() - started))
    return statistics.median(times)


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.db import transaction
    from django.test import Client

    from designer.models import Agent, StoredFile
    from designer.operations.setup import prepare
    from runs.models import Run

    prepare()
    with transaction.atomic():
        person, file = fill()
    browser = Client(headers={"Host": "localhost"})
    browser.force_login(person)

    def page(path):
        assert browser.get(path).status_code == 200

    work = {path: lambda path=path: page(path) for path in ("/agents", "/runs", "/inbox/count")}
    work["A file by its id"] = lambda: StoredFile.objects.visible_to(person).get(pk=file.pk)
    print(f"{PEOPLE} people, {AGENTS:,} agents, {RUNS:,} runs and files. Median CPU ms: shared, owner-only")
    for name, each in work.items():
        shared = cpu_ms(each)
        with ExitStack() as stack:
            for model in (Agent, Run, StoredFile):
                rules = type(model.objects.all())
                stack.enter_context(patch.object(rules, "visible_to", lambda self, user: self.filter(owner=user)))
            print(f"{name:20}{shared:6.1f}{cpu_ms(each):8.1f}")


if __name__ == "__main__":
    main()
