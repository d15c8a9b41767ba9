import io

import pytest
from PIL import Image

from designer.connections.finding import find_model
from designer.llm.pictures import picture_message
from designer.llm.tokens import estimate_request
from designer.llm.types import PicturesRefused, Request
from tests.support.asking import Recorder, ask, ask_all, question, target
from tests.support.endpoint import completion, error


def page(kind="PNG", size=(1_500, 2_000)):
    Image.new("L", size, 255).save(file := io.BytesIO(), kind)
    return Request([picture_message("Read this page.", file.getvalue())])


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_picture_is_sent_and_counted_but_kept_out_of_the_trace(endpoint, kind):
    server, seen = endpoint(completion()), Recorder()
    ask(target(server), page(kind), seen)
    assert server.bodies[0]["messages"][0]["content"][1]["image_url"]["url"].startswith(f"data:image/{kind.lower()};")
    assert seen.attempts[0].sent == [{"role": "user", "content": "Read this page.\n[A picture of 1500 × 2000 pixels]"}]
    assert estimate_request(page(kind)) - estimate_request(question("Read this page.")) == 4_000


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Invalid content type. image_url is only supported by certain models."),
        error(404, "No endpoints found that support image input"),
        error(400, "sim is not a multimodal model"),
        error(500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
        error(400, "messages[0].content must be a string"),
    ],
)
def test_refused_pictures_are_a_fault_of_their_own_and_end_nothing(endpoint, refusal):
    server = endpoint(lambda body: completion() if isinstance(body["messages"][0]["content"], str) else refusal)
    *refused, answered = ask_all(target(server, requests_at_once=1), [page(size=(9, 9))] * 12 + [question()])
    assert ({type(each) for each in refused}, answered.text, len(server.bodies)) == ({PicturesRefused}, "Hello", 13)


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("name", "setting", "sees"),
    [
        ("gpt-6-luna", "", True),
        ("anthropic/claude-haiku-4.5", "", True),
        ("gemini-flash-latest", "", True),
        ("gemini-flash-latest", "no", False),
        ("sim", "", False),
        ("sim", "yes", True),
        ("local", "yes", False),
    ],
)
def test_which_models_see(monkeypatch, name, setting, sees):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("BRANCHLINE_MODEL", name)
    monkeypatch.setenv("BRANCHLINE_MODEL_SEES", setting)
    assert find_model().model.sees is sees
