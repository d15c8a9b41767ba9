import numpy as np
import pytest

from designer.formats.documents.document import paged
from runs.steps.rag_search.fusion import fused
from runs.steps.rag_search.languages import foreign_to, is_not_english
from runs.steps.rag_search.meaning import LANGUAGE_TEST, UNRELATED, Nearness, knows_only_english, parts_of
from runs.steps.rag_search.ranking import score_by_words
from runs.steps.sources import Source
from tests.support.documents import pdf_bytes
from tests.support.engine import events, run_agent, upload

in_a_run = pytest.mark.django_db(transaction=True)

HOTEL = (
    "Breakfast is served from seven to ten in the garden room.",
    "Guests may bring dogs of up to 10 kg for a small fee.",
    "Parking costs 12 euros a day, and there is a charger for electric cars.",
)
ENGLISH, FRENCH = " ".join(HOTEL), "Les chiens sont admis dans toutes les chambres de la maison."


def finder(query, files):
    step = {"id": "find", "type": "rag_search", "query": query, "document_ids": files}
    outputs = [{"name": "Answer", "format": "text", "description": "The fact", "from": "find"}]
    return {"format": 1, "name": "Find", "steps": [step], "outputs": outputs}


@pytest.fixture
def search(user):
    def search(query, pages=HOTEL):
        hotel = upload(user, "hotel.pdf", pdf_bytes(*pages))
        return run_agent(user, finder(query, [hotel.id]))

    return search


def pages_found(run):
    return [passage["page"] for passage in run.outputs[0]["data"]["passages"]]


@in_a_run
@pytest.mark.local_model
def test_pets_finds_dogs_and_a_question_off_the_topic_finds_nothing(simulator, embedding_model, search):
    simulator()
    run = search("Are pets allowed?")
    assert (pages_found(run)[0], run.notices) == (2, [])
    run = search("Who invented calculus?")
    assert (pages_found(run), run.request_count) == ([], 0)
    assert "near it in meaning" in run.outputs[0]["text"]


@in_a_run
@pytest.mark.local_model
def test_a_model_that_knows_only_english_does_not_rank_other_languages(user, simulator, embedding_model):
    simulator(script=[{"text": "How much is parking?"}])
    chinese = {"sauna.txt": "桑拿周末开放。", "parking.txt": "停车费每天十二欧元，设有电动车充电桩。"}

    def search(query, texts):
        files = [upload(user, name, text).id for name, text in texts.items()]
        run = run_agent(user, finder(query, files))
        assert "words only" in run.notices[0] and "only English" in run.notices[0]
        return {passage["name"] for passage in run.outputs[0]["data"]["passages"]}

    assert search("恐龙化石", chinese) == set()
    mixed = chinese | {"fees.txt": "It costs 12 euros a day to leave a car in the garage."}
    assert search("停车多少钱？", mixed) == {"parking.txt", "fees.txt"}


def test_a_model_that_matches_translations_is_trusted_with_other_languages():
    questions = np.eye(len(UNRELATED), dtype=np.float32)
    hiking = next(place for place, question in enumerate(UNRELATED) if "hiking" in question)
    for place, only_english in ((hiking, False), (0, True)):
        translations = questions[[place] * (len(LANGUAGE_TEST) - len(UNRELATED))]
        assert knows_only_english(np.vstack([questions, translations])) == only_english


def test_other_languages_are_told_from_english_and_from_tables():
    polish = "Goście mogą przywieźć psy za niewielką opłatą."
    assert list(map(is_not_english, (FRENCH, polish, ENGLISH + " Café", "Acme | 12"))) == [True, True, False, False]


def test_chinese_is_cut_into_parts_that_a_model_reads_to_the_end():
    passages, _ = score_by_words("狗", [Source("a", paged("txt", ["客人可以携带狗入住。" * 28]))])
    assert max(map(len, parts_of(passages).texts)) <= 120


@in_a_run
def test_without_an_embedding_model_words_still_match_and_the_run_says_so(simulator, search):
    simulator()
    run = search("dogs")
    assert (run.status, pages_found(run)) == ("completed", [2])
    assert "matched words only" in run.notices[0] and "BRANCHLINE_EMBEDDING_MODEL" in run.notices[0]


@in_a_run
def test_passages_are_embedded_once_and_stay_out_of_the_trace(simulator, simulated_embeddings, search):
    model = simulator()
    run = search("dogs")
    before = model.stats()["embedded"]
    assert pages_found(search("parking")) == [3]
    assert model.stats()["embedded"] == before + 1
    assert "Breakfast" not in str([list(run.requests.values()), events(run)])


@in_a_run
def test_documents_over_the_limit_are_searched_by_words(simulator, simulated_embeddings, search, monkeypatch):
    model = simulator()
    monkeypatch.setenv("BRANCHLINE_MAX_TEXTS_BY_MEANING", "2")
    run = search("dogs")
    assert pages_found(run) == [2] and "embedded" not in model.stats()
    assert "BRANCHLINE_MAX_TEXTS_BY_MEANING" in run.notices[0]


@in_a_run
def test_a_french_question_finds_an_english_passage_and_is_translated_once(simulator, search):
    model = simulator(script=[{"text": "Are dogs allowed?"}, {"text": "Oui [1]."}])
    for _ in range(2):
        assert pages_found(search("Les chiens sont-ils admis ?")) == [2]
    translating, answering = model.requests()
    assert "into English" in str(translating) and "Question: Les chiens" in str(answering)


@pytest.mark.parametrize(
    ("query", "documents", "languages"),
    [
        ("Les chiens sont-ils admis ?", [ENGLISH, FRENCH], ["english"]),
        ("Are dogs allowed?", [ENGLISH, FRENCH], ["french"]),
        ("Animaux acceptés ?", [ENGLISH], ["english"]),
        ("可以带狗吗", [ENGLISH, "可以带狗。"], ["english"]),
        ("Are dogs allowed?", ["犬を連れて行くことができます。"], ["japanese"]),
        ("zebra", [ENGLISH, FRENCH], []),
        ("What is the zebra in Zürich?", [ENGLISH], []),
        ("la garden room", [ENGLISH], []),
        ("Où est la facture ?", ["Acme | 12 | Globex | 14"], []),
        ("4711", [ENGLISH, "可以带狗。"], []),
    ],
)
def test_a_question_is_translated_only_if_it_is_clearly_in_another_language(query, documents, languages):
    assert foreign_to(query, documents) == languages


@pytest.mark.parametrize("query", ["INV-20417", "20417", "Was invoice INV-20417 settled?", "Has Okafor settled?"])
def test_an_exact_number_or_name_stays_first_whatever_its_meaning(query):
    others = [f"Bill INV-{number} was paid." for number in range(30)]
    passages, by_words = score_by_words(query, [Source("a", paged("txt", [*others, "INV-20417 | Okafor"]))])
    likeness = np.array([*np.linspace(0.5, 0.9, 30), 0], np.float32)
    hits = fused(query, passages, by_words, Nearness(likeness, 0.3), 5)
    assert hits[0][1].page == 31
    assert [score for score, _ in hits] == sorted((score for score, _ in hits), reverse=True)


def test_a_number_that_is_not_there_finds_no_other_number():
    passages, by_words = score_by_words("20417", [Source("a", paged("txt", ["Bill 20418 was paid."]))])
    assert fused("20417", passages, by_words, Nearness(np.array([0.9], np.float32), 0.3), 5) == []
