import pytest

from evaluations.models import EvaluationRun, ScoredRow
from evaluations.running.control import HALF_DELETED, delete_evaluation
from runs.engine import purging
from tests.support.evaluations import EXACT, expected_csv, files_set, run_eval

pytestmark = pytest.mark.django_db(transaction=True)


def test_rows_go_in_short_transactions_and_half_of_them_pass_for_no_score(tmp_path, user, monkeypatch):
    run_eval(files_set(tmp_path, expected_csv(10), expected_csv(10), [EXACT]))
    monkeypatch.setattr(purging, "_ROWS_A_TRANSACTION", 4)
    with monkeypatch.context() as cut_off, pytest.raises(TypeError):
        cut_off.setattr(purging, "_PAUSE_SECONDS", None)  # so the first pause raises
        delete_evaluation(EvaluationRun.objects.get())
    left = EvaluationRun.objects.get()
    assert (ScoredRow.objects.count(), left.is_scored, left.error) == (6, False, HALF_DELETED)

    delete_evaluation(left)
    assert not (EvaluationRun.objects.exists() or ScoredRow.objects.exists())
