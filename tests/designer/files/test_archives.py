import random
import stat
import zipfile
from contextlib import suppress

import pytest

from designer.errors import UserError
from designer.formats.archives import unpack
from designer.limits import OverLimit
from tests.support.archives import zip_bytes


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def unpacked(tmp_path, folder):
    def unpacked(content):
        (tmp_path / "in").write_bytes(content)
        return {member.name: member.path.read_bytes() for member in unpack(tmp_path / "in", "all.zip", folder)}

    return unpacked


def test_files_come_in_natural_order_without_the_systems_clutter(unpacked):
    clutter = ["docs/", "__MACOSX/docs/._scan 2.txt", "docs/.DS_Store", "docs/Thumbs.db", "docs/~$letter.docx"]
    files = {"docs/scan 10.txt": "ten", "docs/scan 2.txt": "two"} | dict.fromkeys(clutter, "")
    assert list(unpacked(zip_bytes(files)).items()) == [("scan 2.txt", b"two"), ("scan 10.txt", b"ten")]


def test_namesakes_are_told_apart_by_their_folders_and_inner_zips(unpacked):
    files = {"2023/bill.txt": "a", "2024\\Bill.txt": "b", "old.zip": zip_bytes({"bill.txt": "c", "note.txt": "d"})}
    assert unpacked(zip_bytes(files)) == {
        "2023 - bill.txt": b"a",
        "2024 - Bill.txt": b"b",
        "old - bill.txt": b"c",
        "note.txt": b"d",
    }


def test_no_name_leaves_the_folder(unpacked, folder, tmp_path):
    files = unpacked(zip_bytes({"../a.txt": "1", "/a.txt": "2", "C:\\b.txt": "3", "x/..": "4"}))
    assert sorted(files) == ["a (2).txt", "a.txt", "b.txt", "file"]
    assert {path.name for path in tmp_path.iterdir() if path.is_file()} == {"in"}
    assert len(list(folder.iterdir())) == 4


def test_a_name_in_utf8_that_is_not_flagged_keeps_its_accents(unpacked):
    assert list(unpacked(zip_bytes({"cafXX.txt": "a"}).replace(b"XX", "é".encode()))) == ["café.txt"]


@pytest.mark.parametrize(
    ("limit", "value", "files"),
    [
        ("UNPACKED_BYTES", 1000, {"a.txt": "x" * 1001}),
        ("UNPACKED_BYTES", 1000, {"a.txt": "x" * 500, "b.zip": zip_bytes({"b.txt": "x" * 500})}),
        ("ARCHIVE_FILES", 2, {"a.txt": "", "b.zip": zip_bytes({"b.txt": ""})}),
        ("ARCHIVE_DEPTH", 2, {"a.zip": zip_bytes({"b.zip": zip_bytes({"c.txt": ""})})}),
    ],
)
def test_limits_count_the_inner_zips_too(unpacked, monkeypatch, limit, value, files):
    monkeypatch.setenv(f"BRANCHLINE_MAX_{limit}", str(value))
    with pytest.raises(OverLimit, match=rf"^all\.zip is over the limit.*BRANCHLINE_MAX_{limit}"):
        unpacked(zip_bytes(files))


def test_a_huge_index_is_refused_before_it_is_loaded(unpacked, monkeypatch):
    monkeypatch.setenv("BRANCHLINE_MAX_ARCHIVE_FILES", "1")
    with pytest.raises(OverLimit):
        unpacked(zip_bytes({f"{number:02000}/": "" for number in range(600)}))


def _link():
    entry = zipfile.ZipInfo("a.txt")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zip_bytes({entry: "elsewhere"})


def _with_password():
    content = bytearray(zip_bytes({"a.txt": "a"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"not a zip", "all.zip is damaged"),
        (zip_bytes({"b.zip": "no"}), "b.zip in all.zip is damaged"),
        (zip_bytes({"empty/": ""}), "all.zip holds no files"),
        (_link(), "a.txt in all.zip is a link"),
        (_with_password(), "a.txt in all.zip has a password"),
        (zip_bytes({"a.txt": "a"}, zipfile.ZIP_BZIP2), "compressed in an unusual way"),
    ],
    ids=["damaged", "inner", "empty", "link", "password", "bzip2"],
)
def test_what_cannot_be_unpacked_is_named(unpacked, content, message):
    with pytest.raises(UserError, match=message):
        unpacked(content)


def test_damage_anywhere_gives_the_right_contents_or_a_message(unpacked):
    dice, whole = random.Random(0), zip_bytes({"a.txt": "alpha" * 20, "b.txt": "beta"})
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[dice.randrange(len(whole))] = dice.randrange(256)
        with suppress(UserError):
            assert set(unpacked(bytes(damaged)).values()) <= {b"alpha" * 20, b"beta"}
