import pytest

from designer.formats.tables import write_xlsx
from evaluations.evaluators import load_evaluator
from tests.support.evaluations import EXACT, files_set, rows_in, run_eval, statuses

pytestmark = pytest.mark.django_db(transaction=True)


def table(*rows):
    return "\n".join(["id,category", *rows]) + "\n"


def test_rows_pair_by_key_and_the_rest_are_told_apart(tmp_path):
    expected, actual = table("1,a", "2,b", "3,c", "4,d"), table("5,e", "4,d", "2,x", "1,a")
    status, report = run_eval(files_set(tmp_path, expected, actual))
    found = [(row["key"], row["status"]) for row in rows_in(report)]
    assert found == [("1", "passed"), ("2", "failed"), ("3", "missing"), ("4", "passed"), ("5", "extra")]
    assert (status, report["results"][0]["total"]) == (0, 5)


def test_keys_pair_whatever_their_unicode_form(tmp_path):
    expected, actual = table("Orléans,a", "Ni\u0302mes,b"), table("Nîmes,b", "Orle\u0301ans,a")
    assert statuses(run_eval(files_set(tmp_path, expected, actual))[1]) == ["passed", "passed"]


def test_without_a_key_rows_pair_by_position(tmp_path):
    _, report = run_eval(files_set(tmp_path, table("1,a", "2,b", "3,c"), table("2,a", "1,c"), [EXACT | {"key": ""}]))
    assert statuses(report) == ["passed", "failed", "missing"]


@pytest.mark.parametrize("side", [0, 1])
def test_a_repeated_key_is_an_error_that_names_it(tmp_path, side):
    tables = [table("K7,a", "2,b")] * 2
    tables[side] = table("K7,a", "2,b", "K7,a")
    status, report = run_eval(files_set(tmp_path, *tables))
    assert (status, statuses(report)[:2]) == (3, ["error", "passed"])
    assert "“K7” occurs 2 times" in rows_in(report)[0]["reason"]


def test_an_absent_column_is_never_a_pass(tmp_path):
    status, report = run_eval(files_set(tmp_path, table("1,", "2,"), "id,team\n1,\n2,\n"))
    assert (status, statuses(report)) == (3, ["error", "error"])
    assert "“team”" in rows_in(report)[0]["reason"]


def test_no_rows_do_not_open_a_gate(tmp_path):
    status, report = run_eval(files_set(tmp_path, table(), table()), "--min-pass", 0.5)
    assert (status, report["results"][0]["interval"]) == (1, [0, 1])


@pytest.mark.parametrize(
    ("actual", "found"), [(table("1,a", "2,b"), "passed"), (table("1,a"), "failed"), ("", "error")]
)
def test_without_line_by_line_a_file_is_judged_whole(tmp_path, actual, found):
    evaluator = {"type": "csv_exact_match", "columns": ["category"]}
    assert statuses(run_eval(files_set(tmp_path, table("1,a", "2,b"), actual, [evaluator]))[1]) == [found]


def test_expected_files_are_read_as_tolerantly_as_inputs(tmp_path):
    write_xlsx(tmp_path / "book", ["id", "category"], [["007", "café"], ["8", "NA"]])
    for expected in (
        "Checked in March\n\n ID ;Category\n007;café\n8;NA\n".encode("utf-16"),
        '{"id": "007", "category": "café"}\n{"id": 8, "category": "NA"}\n',
        (tmp_path / "book").read_bytes(),
    ):
        assert statuses(run_eval(files_set(tmp_path, expected, table("007,café", "8,NA")))[1]) == ["passed"] * 2


def test_each_file_has_its_own_decimal_mark(tmp_path):
    evaluator = EXACT | {"type": "number_tolerance", "tolerance": 0.01}
    _, report = run_eval(
        files_set(tmp_path, "id;category\n1;1.234,5\n2;2,5\n", table("1,1234.51", "2,25"), [evaluator])
    )
    assert statuses(report) == ["passed", "failed"]


@pytest.mark.parametrize(
    ("kind", "settings", "expected", "actual", "status", "words"),
    [
        ("csv_exact_match", {}, "Yes", "yes ", "failed", "Only case and outer spaces differ"),
        ("csv_exact_match", {"ignore_case": True}, "Yes", "yes ", "failed", "Only outer spaces differ"),
        ("csv_exact_match", {"ignore_case": True, "ignore_spaces": True}, "Yes", "yes ", "passed", ""),
        ("csv_exact_match", {}, "", "", "passed", ""),
        ("csv_exact_match", {}, "1", "1.0", "failed", "Expected “1”, got “1.0”."),
        ("number_tolerance", {"tolerance": 0.1}, "0.3", "0.4", "passed", ""),
        ("number_tolerance", {"tolerance": 0.05, "relative": True}, "-200", "-211", "failed", "off by 11"),
        ("number_tolerance", {}, "1", "NaN", "failed", "not a number"),
        ("number_tolerance", {}, "n/a", "1", "error", "not a number"),
        ("text_contains", {"text": "refund", "ignore_case": True}, "", "A Refund", "passed", ""),
        ("text_contains", {}, "", "anything", "error", "nothing to look for"),
        ("text_pattern", {"pattern": r"^K\d+$"}, "", "K12 ", "failed", "does not match"),
        ("text_pattern", {"pattern": "^(a|aa)+$"}, "", "a" * 80 + "b", "error", "time limit"),
        ("branch_path", {"step": "size"}, "big", "", "failed", "never reached"),
    ],
)
def test_verdicts(kind, settings, expected, actual, status, words):
    evaluator = load_evaluator({"type": kind} | settings)
    verdict = evaluator.check(evaluator.comparable(expected, False), evaluator.comparable(actual, False))
    assert verdict.status == status and words in verdict.reason


@pytest.mark.parametrize("order", [1, -1])
def test_the_guard_in_a_downloaded_file_is_no_difference(tmp_path, order):
    tables = table("'@a,'=1+1", "b,'quoted", "c,'-5"), table("@a,=1+1", "b,quoted", "c,-5")
    assert statuses(run_eval(files_set(tmp_path, *tables[::order]))[1]) == ["passed", "failed", "failed"]
