"""Shortlisting 5,000 misspelt names against 10,000, beside RapidFuzz's own `extract`.

uv run python -m tests.benchmarks.batch_lookups
"""

import random
import time

from rapidfuzz import process, utils

from runs.steps.master_list import CANDIDATES, MasterList

SYLLABLES = [first + second for first in "bcdfgklmnprstvz" for second in ("a", "e", "i", "o", "un", "ar")]
TRADES = ["Logistics", "Foods", "Systems", "Holdings", "Metals", "Partners", "Textiles", "Energy", "Trading"]
FORMS = {"Limited": "Ltd", "Incorporated": "Inc.", "Corporation": "Corp", "Company": "Co."}
BASELINE_ROWS = 250


def company(dice):
    words = ["".join(dice.choices(SYLLABLES, k=dice.randint(2, 4))).title() for _ in range(dice.randint(1, 2))]
    return " ".join([*words, dice.choice(TRADES), dice.choice(list(FORMS))])


def messy(name, dice):
    """One letter wrong, and then abbreviated, cut short, reordered or inside a longer text."""
    at = dice.randrange(4)
    *words, form = (name[:at] + dice.choice(["", "x"]) + name[at + 1 :]).split()
    ways = [[*words, FORMS[form]], words, [*reversed(words), form], ["PAYMENT", "0423", *words, "ref", "7731"]]
    return " ".join(dice.choice(ways))


def main():
    dice = random.Random(1)
    names = list(dict.fromkeys(company(dice) for _ in range(10_500)))[:10_000]
    truth = dice.choices(names, k=5_000)
    rows = [messy(name, dice) for name in truth]

    def ours(texts):
        return [found.candidates for found in MasterList(names).shortlists(texts)]

    def theirs(texts):
        found = (process.extract(text, names, limit=CANDIDATES, processor=utils.default_process) for text in texts)
        return [[name for name, *_ in each] for each in found]

    for who, shortlist, count in (("Branchline", ours, len(rows)), ("process.extract", theirs, BASELINE_ROWS)):
        started = time.process_time()
        found = shortlist(rows[:count])
        seconds = (time.process_time() - started) * len(rows) / count
        share = sum(name in candidates for name, candidates in zip(truth, found, strict=False)) / count
        print(
            f"{who:<16} {seconds:6.1f} CPU s for 5,000 rows (from {count:,}); the right name is listed for {share:.1%}"
        )


if __name__ == "__main__":
    main()
