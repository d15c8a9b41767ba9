import pytest

from runs.steps.batch_transform.prompts import read_entries
from tests.support.engine import events, run_agent, tickets_csv, triage, upload


def pack_sizes(user, rows, **settings):
    run = run_agent(user, triage(**settings), {"tickets": upload(user, "t.csv", tickets_csv(rows))})
    assert (run.status, run.rows.count()) == ("completed", rows)
    return [event["data"]["rows"] for event in events(run, "model.request")]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("limited", "size"), [(True, "auto"), (True, 25), (False, "auto")])
def test_the_last_packs_shrink_only_where_a_token_limit_holds_them_back(user, simulator, monkeypatch, limited, size):
    simulator(speed=1_000)
    if limited:
        monkeypatch.setenv("BRANCHLINE_TOKENS_PER_MINUTE", "300000")
    sizes = pack_sizes(user, 500, rows_per_request=size)
    if limited and size == "auto":
        assert max(sizes) == 25 and min(sizes) < 15 and len(sizes) <= 22
    else:
        assert sizes == [25] * 20


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_rows_are_read_back_from_todays_prompts_and_the_first_releases(form):
    heading, row = form.format('"a","b"'), form.format(r'"1, \"x\"","{2}"')
    [entry] = read_entries(f'Columns: {heading}\nr1 {row} {{"candidates":["y"]}}')
    assert entry.cells == {"a": '1, "x"', "b": "{2}"}
