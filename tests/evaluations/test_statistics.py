import random
import statistics
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evaluations.scoring.tally import ColumnTally
from evaluations.statistics import label_scores, mcnemar_p, weighted_median, wilson_interval


@given(st.integers(0, 5_000), st.integers(0, 5_000))
@example(141, 58)
@example(50_000, 49_000)
def test_wilson_and_mcnemar_match_scipy(first, second):
    from scipy.stats import binomtest

    if first + second:
        reference = binomtest(first, first + second)
        assert wilson_interval(first, first + second) == pytest.approx(tuple(reference.proportion_ci(method="wilson")))
        assert mcnemar_p(first, second) == pytest.approx(reference.pvalue, rel=1e-6, abs=1e-200)
    else:
        assert mcnemar_p(0, 0) == 1


def test_the_confusion_matrix_matches_scikit_learn():
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    draw = random.Random(7)
    expected = [f"label {draw.randrange(75)}" for _ in range(600)]
    actual = [label if draw.random() < 0.6 else f"label {draw.randrange(3, 77)}" for label in expected]
    tally = ColumnTally(0, "category", {})
    for wanted, got in zip(expected, actual, strict=True):
        tally.add(wanted, got, wanted == got)
    column = tally.to_json(declared_labels=False)

    reference = confusion_matrix(expected, actual, labels=column["labels"])
    assert sorted(column["cells"]) == [[*cell, reference[tuple(cell)]] for cell in np.argwhere(reference).tolist()]
    scores = [score for _, score in sorted(label_scores(column["cells"]).items())]
    figures = precision_recall_fscore_support(expected, actual, labels=column["labels"], zero_division=np.nan)
    for name, theirs in zip(("precision", "recall", "f1", "expected"), figures, strict=True):
        np.testing.assert_allclose(np.array([getattr(score, name) for score in scores], dtype=float), theirs)


@given(st.lists(st.integers(0, 20), min_size=1))
def test_the_median(values):
    assert weighted_median(Counter(values)) == statistics.median_low(values)
