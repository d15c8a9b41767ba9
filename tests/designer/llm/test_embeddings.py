import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from uuid import uuid4

import numpy as np
import pytest
from huggingface_hub import constants

from designer import heavy
from designer.connections.embedding import find_embedding_model
from designer.llm.embeddings import job, sources
from designer.llm.embeddings.embedder import Embedder, Watchers
from designer.llm.embeddings.onnx_model import OnnxModel, read_folder
from designer.llm.embeddings.sources import DEFAULT, ENGLISH, VARIABLE, NoEmbeddings
from designer.llm.embeddings.store import opened
from designer.llm.embeddings.vectors import Vectors, pack
from designer.llm.target import Target
from designer.llm.types import Model, Observer
from tests.support.endpoint import Raw, error


@pytest.fixture
def embed(tmp_path):
    """Gives the matrix, and the embedder's notice."""

    def embed(source, texts, **watchers):
        async def work():
            async with AsyncExitStack() as stack:
                embedder = Embedder(source, tmp_path / "kept", "run", stack)
                return (await embedder.embed(texts, tmp_path / uuid4().hex, Watchers(**watchers)))[:], embedder.notice

        return asyncio.run(work())

    return embed


def at(server, name="embedder"):
    return Target(Model("office", server.url, name), server.url, "sk-secret")


def by_length(body):
    """As lists of numbers, and in the wrong order."""
    data = [{"index": index, "embedding": [len(text), 10]} for index, text in enumerate(body["input"])]
    return Raw(200, {"data": data[::-1]})


def lengths(matrix):
    return np.rint(matrix[:, 0] / matrix[:, 1] * 10).tolist()


def test_packed_vectors_keep_their_direction_however_they_are_read(tmp_path):
    original = np.random.default_rng(1).normal(size=(50, 384)).astype(np.float32)
    (tmp_path / "v").write_bytes(b"".join(pack(original)))
    vectors = Vectors(tmp_path / "v", 50, 384, "model", "space")
    whole = vectors[:]
    assert ((whole * original).sum(axis=1) / np.linalg.norm(original, axis=1)).min() > 0.9999
    for rows in (slice(10, 20), slice(45, 90), slice(None, None, 7), [3, 3, -1], np.array([49, 0]), []):
        assert np.array_equal(vectors[rows], whole[rows])
    with pytest.raises(IndexError):
        vectors[[50]]


def test_a_failed_request_is_retried_and_each_vector_goes_to_its_text(endpoint, embed):
    server = endpoint(error(429, "Slow down", {"retry-after-ms": 1}), error(500, "Oops"), by_length)
    assert lengths(embed(at(server), ["a", "abc", " a\n", "", "ab\ud800cd"])[0]) == [1, 3, 1, 1, 5]
    assert server.bodies[-1]["input"] == ["a", "abc", "-", "ab?cd"]


def test_each_model_has_vectors_of_its_own(endpoint, embed):
    server = endpoint(by_length)
    for name in ("one", "two", "one"):
        embed(at(server, name), ["a"])
    assert [body["model"] for body in server.bodies] == ["one", "two"]


def test_a_request_that_is_too_long_is_split_and_then_cut(endpoint, embed):
    def short_only(body):
        return by_length(body) if len("".join(body["input"])) < 200 else error(400, "Over the context length")

    server = endpoint(short_only)
    assert lengths(embed(at(server), ["ab", "x" * 500, "abcd"])[0])[::2] == [2, 4]
    assert ["x" * 125] in [body["input"] for body in server.bodies]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (error(401, "Wrong key sk-secret"), "refused the API key"),
        (error(404, "The model `embedder` does not exist"), "gives no embeddings from a model named “embedder”"),
        (Raw(404, "Not found"), "gives no embeddings"),
        (Raw(200, {"data": [{"embedding": [1, 2]}]}), "one embedding for each text"),
        (Raw(200, {"data": [{"embedding": [1, 2]}, {"embedding": [1]}]}), "one embedding for each text"),
        (Raw(200, {"data": [{"embedding": [1, None]}, {"embedding": [1, 2]}]}), "one embedding for each text"),
        (Raw(200, {"data": "none"}), "one embedding for each text"),
    ],
)
def test_a_connection_that_gives_no_vectors_says_why(endpoint, embed, reply, said):
    with pytest.raises(NoEmbeddings, match=f"{VARIABLE}.*{said}") as raised:
        embed(at(endpoint(reply)), ["a", "b"])
    assert "sk-secret" not in str(raised.value)


def test_too_few_vectors_are_paid_for_once_and_counted(endpoint, embed):
    server = endpoint(Raw(200, {"data": [{"embedding": [1, 2]}], "usage": {"prompt_tokens": 7}}))
    observer, attempts = Observer(), []
    observer.on_attempt = attempts.append
    with pytest.raises(NoEmbeddings):
        embed(at(server), ["a", "b"], observer=lambda model: observer)
    assert [(each.reply.prompt_tokens, bool(each.error)) for each in attempts] == [(7, True)]


def test_an_outage_does_not_advise_resuming_a_run_that_goes_on(endpoint, embed):
    with pytest.raises(NoEmbeddings, match=r"Tried 8 times\.$"):
        embed(at(endpoint(error(503, "Down", {"retry-after-ms": 1}))), ["a"])


def test_vectors_of_another_size_are_refused_and_spoil_nothing(endpoint, embed):
    source = at(server := endpoint(by_length))
    embed(source, ["a"])
    server.replies[:] = [Raw(200, {"data": [{"embedding": [1, 2, 3]}]})]
    with pytest.raises(NoEmbeddings, match=r"another size.*delete.*sqlite3"):
        embed(source, ["bc"])
    server.replies[:] = [by_length]
    assert lengths(embed(source, ["a", "bc"])[0]) == [1, 2]


def test_what_was_paid_for_before_a_failure_is_kept(endpoint, embed):
    texts = [f"text {number}" for number in range(200)]
    server = endpoint(lambda body: error(401, "No") if texts[-1] in body["input"] else by_length(body))
    with pytest.raises(NoEmbeddings):
        embed(at(server), texts)
    server.replies[:], server.bodies[:] = [by_length], []
    embed(at(server), texts)
    assert [body["input"] for body in server.bodies] == [texts[192:]]


def test_runs_that_start_together_in_a_new_folder_get_the_same_vectors(endpoint, embed):
    source, texts = at(endpoint(by_length)), ["x" * (1 + number % 9) for number in range(300)]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: lengths(embed(source, texts)[0]), range(4))
    assert list(found) == [list(map(len, texts))] * 4


def test_a_damaged_store_is_named(endpoint, embed, tmp_path):
    source = at(endpoint(by_length))
    embed(source, ["a"])
    next((tmp_path / "kept").glob("*.sqlite3")).write_bytes(b"not a database" * 100)
    with pytest.raises(NoEmbeddings, match=r"could not be kept.*delete"):
        embed(source, ["a"])


def test_tidying_keeps_what_any_run_still_uses(tmp_path):
    with opened(tmp_path / "kept.sqlite3") as store:
        own, shared = store.register(["own", "shared"], "deleted")
        _, other = store.register(["shared", "other"], "kept")
        store.save([own, shared, other], [b"1", b"2", b"3"])
        store.tidy(lambda runs: {"kept"}, 0)
        assert store.missing([own, shared, other]) == {own}
        store.tidy(set, float("inf"))
        assert store.missing([shared, other]) == {shared, other}


@pytest.mark.django_db
@pytest.mark.parametrize("name", ["offise:text-embedding-3-small", "/no/such", "~nobody9/x", "env:", "local:x", "bert"])
def test_a_mistyped_setting_sends_nothing_to_the_default_provider(monkeypatch, endpoint, name):
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint().url)
    monkeypatch.setenv(VARIABLE, name)
    with pytest.raises(NoEmbeddings, match="no such folder or connection"):
        find_embedding_model()


def test_pooling_length_and_prefixes_come_from_the_models_files(tmp_path):
    files = {
        "onnx/model.onnx": "",
        "onnx/model_quantized.onnx": "",
        "tokenizer.json": {},
        "1_Pooling/config.json": {"pooling_mode_cls_token": True},
        "sentence_bert_config.json": {"max_seq_length": 128},
        "tokenizer_config.json": {"model_max_length": 1e30},
        "config_sentence_transformers.json": {"prompts": {"query": "Q: ", "document": "D: "}},
    }
    with pytest.raises(NoEmbeddings, match=r"must hold tokenizer\.json"):
        read_folder("mine", tmp_path)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    found = read_folder("mine", tmp_path)
    assert (found.weights.name, found.pooling, found.tokens) == ("model_quantized.onnx", "first", 128)
    assert (found.query_prefix, found.passage_prefix) == ("Q: ", "D: ")
    with pytest.raises(NoEmbeddings, match="could not be run"):
        OnnxModel(found)


@pytest.fixture
def closed_hub(endpoint, monkeypatch, tmp_path):
    """An empty cache, and a hub that refuses everything."""
    server = endpoint(error(403, "No"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))
        monkeypatch.setattr(constants, name, str(tmp_path / name))
    return server


def test_a_model_that_cannot_be_downloaded_is_explained(closed_hub, embed):
    with pytest.raises(NoEmbeddings, match=r"some/model could not be downloaded \(the hub answered HTTP 403\).*folder"):
        embed("some/model", ["a"])


def test_a_silent_hub_is_not_waited_for_again(closed_hub, embed, monkeypatch):
    def no_answer(*_, **__):
        raise TimeoutError

    monkeypatch.setattr("huggingface_hub.model_info", no_answer)
    monkeypatch.setattr(sources, "_HUB_SECONDS", 0)
    with pytest.raises(NoEmbeddings):
        sources.download(DEFAULT)
    with pytest.raises(NoEmbeddings, match=f"{DEFAULT}.*did not answer.*in an hour"):
        embed("", ["a"])
    assert not closed_hub.calls


@pytest.mark.local_model
def test_the_english_model_stands_in_for_the_default_and_says_so(embedding_model, request, embed, tmp_path):
    folder = sources.on_disk(ENGLISH)
    hub = request.getfixturevalue("closed_hub")
    shutil.copytree(folder, tmp_path / "HF_HUB_CACHE" / folder.relative_to(folder.parents[2]))
    assert all("knows only English" in embed("", [text])[1] for text in "ab")
    assert sum(DEFAULT in path for path, _ in hub.calls) == 1
    shutil.rmtree(tmp_path / "HF_ASSETS_CACHE")
    (tmp_path / "HF_ASSETS_CACHE").touch()  # so that the failure can't be noted
    assert "knows only English" in embed("", ["c"])[1]


@pytest.mark.local_model
def test_a_stopped_job_keeps_what_it_has_done_and_batches_keep_their_order(embedding_model, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_WINDOW_CHARACTERS", 400)
    files = read_folder("folder", sources.on_disk(ENGLISH))
    model, work = OnnxModel(files), job.Job(tmp_path / "kept.sqlite3", tmp_path / "result")
    texts = [f"{'very ' * (number % 7)}late parcel {number}" for number in range(40)]
    ids, missing = work.plan(texts, "", "run")
    with pytest.raises(heavy.Cancelled), heavy.cancelled_when(lambda: not work.still_missing([ids[0]])):
        work.compute(model, missing)
    _, left = work.plan(texts, "", "run")
    assert 0 < left < missing
    heavy.call(work.compute, files, left, what="Embedding")
    together = Vectors(work.result, len(ids), work.gather(ids), "", "")[:]
    alone = np.concatenate([model.embed([text]) for text in texts])
    assert (alone @ together.T).argmax(axis=1).tolist() == list(range(40))
