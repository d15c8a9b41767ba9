"""The mathematics of learning, without a run."""

import itertools

import numpy as np
import pytest

from runs.steps.learning import teaching
from runs.steps.learning.audit import Audit, graded
from runs.steps.learning.features import SPELLING, Describer, unit, with_neighbours
from runs.steps.learning.teaching import Pool, rows_allowed
from runs.steps.learning.wording import percent
from tests.support.learning import audited, learn_offline


def clusters(count, kinds, dice):
    answers = dice.integers(kinds, size=count)
    return unit(np.eye(16)[answers] + dice.normal(0, 0.15, (count, 16))).astype(np.float32), answers[:, None]


@pytest.mark.parametrize("hidden", ["anywhere", "among the safest", "in heavy duplicates"])
def test_the_bound_holds_when_the_file_is_just_short_and_the_classifier_is_sure(hidden):
    dice, broken = np.random.default_rng(1), 0
    weights = np.ones(1_000, int)
    risks = np.geomspace(0.001, 0.05, 1_000)
    if hidden == "in heavy duplicates":
        weights[:4] = 20
    for _ in range(40):
        wrong = np.zeros(1_000, bool)
        wrong[{"anywhere": dice.permutation(1_000)[:65], "among the safest": slice(65)}.get(hidden, slice(4))] = True
        audit = audited(graded(risks), weights, np.ones(1_000, bool), wrong, 50, dice)
        broken += weights[wrong & audit.unasked].sum() > 50
    assert broken <= 2


def test_each_draw_is_an_unbiased_estimate_of_the_wrong_rows_left():
    """That is all that the proof needs, so it is checked for unequal weights and risks, at an early and a late draw."""
    dice = np.random.default_rng(2)
    weights, risks, wrong = dice.integers(1, 6, 120), dice.uniform(0.001, 0.05, 120), dice.random(120) < 0.3
    audit, errors = Audit(graded(risks), weights, np.ones(120, bool)), []
    for _ in range(200):
        asked = audit.next_round(60, dice)
        found = weights[asked.drawn] * wrong[asked.drawn]
        left = np.delete(weights * wrong, asked.doubtful).sum() - np.cumsum(found) + found
        errors.append(asked.stands_for * wrong[asked.drawn] / left - 1)
    assert np.abs(np.mean(errors, axis=0).reshape(2, -1).mean(axis=1)).max() < 0.06


def test_a_flawless_classifier_needs_a_small_audit_and_gets_no_proof_without_one():
    grades, weights, everything = graded(np.full(50_000, 0.002)), np.ones(50_000, int), np.ones(50_000, bool)
    assert Audit(grades, weights, everything).most_wrong == 50_000
    audit = audited(grades, weights, everything, ~everything, 2_500, np.random.default_rng(3))
    assert 59 <= (~audit.unasked).sum() <= 150  # 0.95 ** 59 is the first power under 5%


def test_clear_labels_are_learned_and_random_ones_are_given_up_early():
    dice = np.random.default_rng(4)
    features, answers = clusters(3_000, 6, dice)
    clear = learn_offline(features, answers, np.ones(3_000, int), 0.95, 0)
    assert clear.asked < 0.15 and clear.agreement >= clear.proven >= 0.95
    hopeless = learn_offline(features, dice.permutation(answers), np.ones(3_000, int), 0.95, 0)
    assert hopeless.asked == 1 and hopeless.taught < 700


def test_a_row_agrees_only_if_every_column_does():
    dice = np.random.default_rng(5)
    features, answers = clusters(1_500, 4, dice)
    with_a_coin = np.hstack([answers, dice.integers(2, size=(1_500, 1))])
    assert learn_offline(features, with_a_coin, np.ones(1_500, int), 0.95, 0).asked == 1


def test_a_pool_keeps_the_heavy_items_and_stands_for_the_whole_file(monkeypatch):
    monkeypatch.setattr(teaching, "POOL", 2_000)
    weights = np.append(np.ones(50_000, int), [5_000] * 3)
    pool = Pool.drawn(weights, np.random.default_rng(6))
    assert {50_000, 50_001, 50_002} <= set(pool.items[:300]) and not pool.is_whole_file
    assert pool.weights @ pool.stands_for == pytest.approx(weights.sum(), rel=0.07)


def test_spelling_tells_texts_apart_in_any_script_and_survives_odd_ones():
    starts = ["请退款给我", "包裹还没到", "", "a", "\ud800 \x00"]
    texts = [start + "。" * end for start, end in itertools.product(starts, range(4))]
    nothing = np.zeros((len(texts), 0), np.float32)
    features = Describer.fitted(texts, nothing).describe(texts, nothing)
    likeness = features[:, SPELLING] @ features[:, SPELLING].T
    assert likeness[1, 2] > 0.5 > likeness[1, 5] and np.isfinite(with_neighbours(features)).all()


def test_shares_are_never_rounded_in_the_promises_favour():
    assert (rows_allowed(0.9, 1_000), rows_allowed(0.95, 1_019)) == (100, 50)
    assert (percent(0.95), percent(0.58), percent(0.94999), percent(1)) == ("95%", "58%", "94.99%", "100%")
