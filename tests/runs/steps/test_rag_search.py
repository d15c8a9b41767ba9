import pytest

from designer.definition.parsing import Invalid
from designer.files.library import discard, kept_files
from designer.files.store import local_path, store
from designer.formats.citations import citations_in
from designer.formats.documents import extract, ocr
from designer.formats.documents.document import paged
from designer.models import StoredFile
from runs.report import run_json
from runs.steps.rag_search.ranking import best_first, score_by_words
from runs.steps.sources import Source
from tests.support.documents import pdf_bytes, report
from tests.support.engine import run_agent, upload

in_a_run = pytest.mark.django_db(transaction=True)


def search(user, query, **settings):
    step = {"id": "find", "type": "rag_search", "query": query, **settings}
    outputs = [{"name": "Answer", "format": "text", "description": "The fact", "from": "find"}]
    return run_json(run_agent(user, {"format": 1, "name": "Find", "steps": [step], "outputs": outputs}))


def best_passages(query, sources, count):
    passages, scores = score_by_words(query, sources)
    return [(scores[place], passages[place]) for place in best_first(scores, count)]


def keep(user, name, content):
    return store(content, name, owner=user, kind=StoredFile.Kind.DOCUMENT)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("When were the warehouses closed?", "The ware-\nhouse is closing in May."),
        ("cafe in zurich", "Le CAFÉ de Zürich."),
        ("53454", "In all, 53,454 jobs."),
        ("销售额增长了多少", "本季度的销售额增长了百分之十二。"),
        ("売上の増加", "今期の売上は増加しました。"),
        ("ยอดขาย", "ไตรมาสนี้ยอดขายเพิ่มขึ้น"),
        ("매출", "이번 분기 매출은 증가했다."),
        ("red fox", "A red fox and a grey hen."),
    ],
)
def test_the_right_passage_comes_first(query, wanted):
    others = [
        "When were the days so long?",
        "长江很长，销路很广。",
        "今期の天気は晴れ。",
        "วันนี้อากาศดี",
        "A grey fox and a red hen.",
    ]
    source = Source("a", paged("txt", [*others, wanted]))
    assert best_passages(query, [source], 1)[0][1].text == wanted


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("Welche Verträge?", "Die Laufzeit des Vertrages ist kurz.", "Welche von den Kunden sind neu?"),
        ("la fermeture des entrepôts", "Un entrepôt est plein.", "La hausse des prix est forte."),
        ("fermee", "La route est fermée.", "La route est longue."),
        ("los pagos", "El pago se hizo ayer.", "Los clientes de la tienda."),
        ("новые договоры", "Это новый вид договора.", "Он был в городе и не знал."),
        ("deliveries", "The delivery was late.", "The deli was shut."),
    ],
)
def test_words_are_stemmed_in_the_language_of_their_document(query, wanted, other):
    sources = [Source("a", paged("txt", [other, wanted])), Source("b", paged("txt", ["It is in English."]))]
    assert [passage.text for _, passage in best_passages(query, sources, 5)] == [wanted]


def test_real_questions_find_their_page(public_data, monkeypatch):
    monkeypatch.setattr(ocr, "languages", lambda: "")
    name = "federal-register-2020-17221.pdf"
    sources = [Source(name, extract(public_data / "documents" / name, name))]
    questions = {
        "How many died on Ethiopian Airlines Flight 302?": 2,
        "How many airplanes of U.S. registry are affected?": 5,
    }
    assert {question: best_passages(question, sources, 1)[0][1].page for question in questions} == questions


@in_a_run
def test_the_answer_cites_ranked_passages_with_document_and_page(simulator, user):
    simulator()
    filler = upload(user, "filler.txt", report(20_000) + " The depot is old.")
    depot = upload(user, "depot.pdf", pdf_bytes("Contents", "The Leeds depot K000001 opened in 1998."))
    data = search(user, "When did the Leeds depot open?", document_ids=[filler.id, depot.id])["outputs"][0]["data"]
    assert [(each["rank"], each["name"]) for each in data["passages"]] == [(1, "depot.pdf"), (2, "filler.txt")]
    assert data["evidence"] == [{"rank": 1, "quote": "The Leeds depot K000001 opened in 1998.", "page": 2}]
    assert [(each.id, each.rank) for each in citations_in(data["response"])] == [(depot.id, 1)]
    assert [source["used_in_response"] for source in data["sources"]] == [True, False]


@in_a_run
def test_without_ids_it_searches_the_users_documents_and_the_run_keeps_what_it_cites(
    simulator, user, stranger, monkeypatch
):
    simulator()
    with pytest.raises(Invalid, match="nothing to search"):
        search(user, "depot")
    keep(stranger, "theirs.txt", b"The depot K000002 is secret.")
    cited, unused = keep(user, "mine.txt", b"The depot K000001 is new."), keep(user, "other.txt", b"Unrelated.")
    keep(user, "broken.pdf", b"%PDF-1.4")
    keep(user, "huge.pdf", pdf_bytes("a", "b"))
    monkeypatch.setenv("BRANCHLINE_MAX_PAGES", "1")
    run = search(user, "depot")
    assert [source["name"] for source in run["outputs"][0]["data"]["sources"]] == ["mine.txt"]
    assert "broken.pdf is damaged" in run["warnings"][0]
    assert "huge.pdf is over the limit" in run["warnings"][1]
    assert (discard(cited), discard(unused)) == (False, True)
    assert [file.name for file in kept_files(user)] == ["huge.pdf", "broken.pdf"]
    assert local_path(cited.sha256).exists()


@in_a_run
def test_no_match_asks_no_model(simulator, user):
    model = simulator()
    output = search(user, "What is the zebra?", document_ids=[upload(user, "a.txt", "What is the time?").id])[
        "outputs"
    ][0]
    assert (output["text"][:10], output["data"]["passages"], model.stats()["requests"]) == ("No passage", [], 0)


@in_a_run
def test_a_search_of_everything_leaves_out_what_agents_made_unless_asked(simulator, user):
    simulator()
    made = store(b"The depot opened in June.", "brief.md", owner=user, kind=StoredFile.Kind.DELIVERED)
    with pytest.raises(Invalid, match="Include files that agents made"):
        search(user, "depot")
    keep(user, "report.txt", b"The depot opened in May.")

    def found(**settings):
        return {each["name"] for each in search(user, "depot", **settings)["outputs"][0]["data"]["passages"]}

    assert found() == {"report.txt"}
    assert found(include_agent_files=True) == {"report.txt", "brief.md"}
    assert found(document_ids=[str(made.pk)]) == {"brief.md"}
