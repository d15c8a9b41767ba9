"""Rows that can be learned, and the learning loop without a run around it."""

import itertools
import json
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np

from runs.steps.learning.audit import Audit, graded
from runs.steps.learning.teaching import UNASKED, Lesson, Pool, is_worth_learning, next_lesson, rows_allowed

CATEGORIES = ["billing", "delivery", "returns", "account", "other"]
_TOPICS = [
    ["invoice", "charged", "payment", "receipt"],
    ["parcel", "courier", "tracking", "shipping"],
    ["refund", "exchange", "damaged", "sending back"],
    ["password", "login", "profile", "username"],
    ["weather", "compliment", "opening hours", "careers"],
]
_FILLERS = ["please", "help", "today", "again", "thanks", "hello", "my", "the", "about", "question"]
COLUMNS = [{"name": "category", "type": "choice", "choices": CATEGORIES}, {"name": "urgent", "type": "boolean"}]
_firsts = itertools.count(10_000_000, 100_000)


def learner(**settings):
    """The triage agent. `tests.support.engine` has it too, but needs Django, which the benchmark doesn't set up."""
    document = json.loads((Path(__file__).parents[1] / "agents" / "triage.json").read_text())
    document["steps"][0] |= {"columns": COLUMNS, "use_columns": ["message"], "learn": {"agreement": 0.95}} | settings
    return document


def message(marker, dice):
    """Its words give away what the simulator answers for its marker."""
    words = [*dice.sample(_TOPICS[marker % 5], 2), *dice.sample(_FILLERS, 2), ("immediately", "whenever")[marker % 2]]
    return f"{' '.join(dice.sample(words, len(words)))} K{marker}"


def messages(count):
    """No other test has paid for their answers."""
    dice, first = random.Random(0), next(_firsts)
    return [message(first + number, dice) for number in range(count)]


def as_csv(texts):
    return "id,message\n" + "".join(f"{number},{text}\n" for number, text in enumerate(texts, 1))


def models_answer(text):
    marker = int(text.rpartition("K")[2])
    return [CATEGORIES[marker % 5], str(marker % 2 == 0).lower()]


class Learned(NamedTuple):
    asked: float  # the share of the items
    agreement: float  # the true one, by rows
    proven: float
    taught: int  # items asked before the verdict


def learn_offline(features, answers, weights, promised, seed):
    """`answers` are what the model would say, a column of label numbers for each new column."""
    dice = np.random.default_rng(seed)
    pool = Pool.drawn(weights, dice)
    features, answers, weights, total = features[pool.items], answers[pool.items], pool.weights, weights.sum()
    labels, lesson, allowed = np.full(answers.shape, UNASKED), Lesson.first(pool), rows_allowed(promised, int(total))
    while lesson.verdict == "ask":
        labels[lesson.ask] = answers[lesson.ask]
        lesson = next_lesson(lesson, pool, features, labels, allowed, dice)
    everything = Learned(1, 1, 1, int((labels[:, 0] != UNASKED).sum()))
    if lesson.verdict == "hopeless":
        return everything
    wrong = (lesson.guesses.labels != answers).any(axis=1)
    audit = audited(graded(lesson.guesses.risk), weights, labels[:, 0] == UNASKED, wrong, allowed, dice)
    if not is_worth_learning(audit.unasked):
        return everything
    differing = weights[wrong & audit.unasked].sum()
    return Learned(1 - audit.unasked.mean(), 1 - differing / total, 1 - audit.most_wrong / total, everything.taught)


def audited(grades, weights, unasked, wrong, allowed, dice):
    audit = Audit(grades, weights, unasked)
    while audit.most_wrong > allowed:
        asked = audit.next_round(allowed, dice)
        audit.record(asked, asked.items[wrong[asked.items]])
    return audit
