import pytest

from designer.formats.documents import extract, ocr


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / "blob").write_bytes(content.encode() if isinstance(content, str) else content)
        return extract(tmp_path / "blob", name)

    return read


@pytest.fixture
def no_tesseract(monkeypatch):
    monkeypatch.setattr(ocr, "languages", lambda: "")
