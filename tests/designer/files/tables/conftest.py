import pytest

from tests.support.tables import open_path


@pytest.fixture
def read(tmp_path):
    """Opens text or bytes as a stored blob is opened: with no extension to go by."""

    def opened(content, name="data.csv", **reading):
        path = tmp_path / "blob"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_path(path, name, **reading)

    return opened
