import pytest

from designer.errors import UserError
from designer.files.library import discard
from designer.files.store import local_path, store, visible_files
from designer.formats.names import safe_name, unused_name
from designer.models import StoredFile


def test_the_same_content_is_stored_once_under_two_ids(user):
    first = store(b"a,b\n1,2\n", "a.csv", owner=user, kind=StoredFile.Kind.INPUT)
    second = store(b"a,b\n1,2\n", "b.csv", owner=user, kind=StoredFile.Kind.INPUT)
    assert first.pk != second.pk
    assert local_path(first.sha256) == local_path(second.sha256)
    assert local_path(first.sha256).read_bytes() == b"a,b\n1,2\n"
    assert (first.size, first.mime_type) == (8, "text/csv")


def test_a_blob_that_is_deleted_while_the_same_content_is_being_stored_is_put_back(user, monkeypatch):
    earlier, create = store(b"shared", "a.txt", owner=user, kind=StoredFile.Kind.INPUT), StoredFile.objects.create
    monkeypatch.setattr(StoredFile.objects, "create", lambda **fields: discard(earlier) and create(**fields))
    assert local_path(store(b"shared", "b.txt", owner=user, kind=StoredFile.Kind.INPUT).sha256).read_text() == "shared"


def test_a_file_over_the_limit_is_refused_with_the_limit_named(user, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_FILE_BYTES", "4")
    with pytest.raises(UserError, match=r"big\.csv is over the limit of 4 bytes.*BRANCHLINE_MAX_FILE_BYTES"):
        store(b"12345", "big.csv", owner=user, kind=StoredFile.Kind.INPUT)


def test_another_users_file_is_not_found(user, stranger):
    file = store(b"x", "a.txt", owner=user, kind=StoredFile.Kind.DOCUMENT)
    assert visible_files([str(file.pk), "no id"], user) == {str(file.pk): file}
    assert not visible_files([str(file.pk)], stranger)


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("../a.csv", "a.csv"),
        ("C:\\Users\\a.csv", "a.csv"),
        ('a"b.csv', "a_b.csv"),
        ("re\u0301sume\u0301.csv", "résumé.csv"),
        ("..", "file"),
        ("nul.csv", "_nul.csv"),
        ("line\r\nbreak.csv", "line__break.csv"),
        ("é" * 300 + ".csv", "é" * 90 + ".csv"),
    ],
)
def test_safe_names(given, safe):
    assert safe_name(given) == safe


def test_names_that_differ_only_in_case_are_kept_apart():
    assert unused_name("A.csv", {"a.csv", "a (2).csv"}) == "A (3).csv"
