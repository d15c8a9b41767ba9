import io

import pytest
from asgiref.sync import async_to_sync
from django.http import FileResponse, StreamingHttpResponse

from designer.web.transfers import BLOCK_BYTES, StreamingMiddleware, UploadLimitMiddleware


def test_a_download_is_read_no_faster_than_it_is_sent(async_rf):
    made = []

    def lines():
        for number in range(100_000):
            made.append(number)
            yield "x" * 1023 + "\n"

    response = StreamingMiddleware(lambda request: StreamingHttpResponse(lines()))(async_rf.get("/"))

    async def first_block():
        return await anext(aiter(response))

    assert len(async_to_sync(first_block)()) == BLOCK_BYTES
    assert len(made) == BLOCK_BYTES // 1024


@pytest.mark.django_db
def test_a_file_arrives_whole_and_is_closed(async_rf):
    content = bytes(range(256)) * 4000
    file = io.BytesIO(content)
    response = StreamingMiddleware(lambda request: FileResponse(file))(async_rf.get("/"))

    async def read():
        return b"".join([block async for block in response])

    assert response.is_async
    assert async_to_sync(read)() == content
    response.close()
    assert file.closed


def test_an_upload_of_unstated_length_is_cut_off_at_the_limit(monkeypatch, settings):
    monkeypatch.setenv("BRANCHLINE_MAX_FILE_BYTES", "1000")
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 500
    taken, sent = [], []

    async def django(scope, receive, send):
        while (message := await receive())["type"] == "http.request":
            taken.append(message)

    async def receive():
        return {"type": "http.request", "body": b"x" * 100, "more_body": True}

    async def send(message):
        sent.append(message)

    async_to_sync(UploadLimitMiddleware(django))({"path": "/documents", "headers": []}, receive, send)
    assert len(taken) == 15
    assert sent[0]["status"] == 413
    assert b"BRANCHLINE_MAX_FILE_BYTES" in sent[1]["body"]
