from itertools import product

import pytest

from designer.errors import UserError
from designer.formats.tables.decoding import decode
from tests.support.tables import CASES, cells_of, open_path

FRENCH = ["Ma carte n'est pas arrivée", "Merci de vérifier à côté", "Ça va, François"]
RUSSIAN = ["Моя карта не пришла", "Верните деньги, пожалуйста", "Очень хорошо"]
JAPANESE = ["カードが届きません", "返金してください", "山田太郎"]
MESSAGES = {
    "cp1250": ["Zażółć gęślą jaźń", "Przesyłka nie dotarła", "Łódź"],
    "cp1251": RUSSIAN,
    "cp1252": FRENCH,
    "cp1253": ["Η κάρτα μου δεν έφτασε", "Ευχαριστώ πολύ"],
    "cp1254": ["Kartım henüz ulaşmadı", "Teşekkürler, İstanbul"],
    "cp1255": ["הכרטיס שלי לא הגיע", "תודה רבה"],
    "cp1256": ["لم تصل بطاقتي بعد", "شكرا جزيلا"],
    "cp1257": ["Mano kortelė dar neatėjo", "Ačiū už pagalbą"],
    "cp874": ["บัตรของฉันยังไม่มาถึง", "ขอบคุณมาก"],
    "gbk": ["我的卡还没有到", "请退款，谢谢", "北京"],
    "big5": ["我的卡還沒有到", "請退款，謝謝"],
    "shift_jis": JAPANESE,
    "euc_jp": JAPANESE,
    "cp949": ["카드가 도착하지 않았습니다", "서울"],
    "koi8_r": RUSSIAN,
    "cp866": RUSSIAN,
    "mac_roman": FRENCH,
    "cp850": FRENCH,
    "utf-8-sig": FRENCH,
    "utf-16": ["Café 😀"],
    "utf-16-le": FRENCH,
    "utf-16-be": RUSSIAN,
    "utf-32": FRENCH,
}
WESTERN = ["José García", "Málaga", "Müller", "São Paulo", "Søren", "£40", "It’s “fine” – €5", "20°C", "naïve", "Zoë"]


@pytest.mark.parametrize("encoding", MESSAGES)
def test_a_short_file_in_each_encoding(read, encoding):
    rows = [["id", "message"], *([str(number), text] for number, text in enumerate(MESSAGES[encoding]))]
    text = "".join(";".join(row) + "\r\n" for row in rows)
    table = read(text.encode(encoding))
    assert cells_of(table) == rows
    assert (table.info.encoding_guess is None) == encoding.startswith("utf")
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize("before", [0, 20_000])
@pytest.mark.parametrize("name", WESTERN)
def test_one_accent_in_an_english_file(read, name, before):
    plain = "7,Ann Lee,The parcel is late,12.50\n"
    table = read(
        f"id,name,message,amount\n{plain * before}1,{name},Please refund me,3.00\n{plain * 8}".encode("cp1252")
    )
    assert list(table.rows())[before][1] == name
    assert table.info.encoding_guess.sample in name


def test_damaged_pounds_are_not_taken_for_russian():
    table = open_path(CASES / "cp1252-damaged-pounds.csv")
    assert next(table.rows())[1] == "The refund of å£40 never came"
    assert table.info.encoding_guess.message == "It isn't UTF-8, and was read as cp1252, which gives “å£40”."


def test_the_chosen_encoding_is_used_unless_the_file_is_marked(read):
    table = read("id,city\n1,Århus\n".encode("cp865"), encoding="cp865")
    assert (next(table.rows())[1], table.info.encoding_guess) == ("Århus", None)
    assert next(read("id,city\n1,Århus\n".encode("utf-8-sig"), encoding="cp1252").rows())[1] == "Århus"


@pytest.mark.parametrize(("encoding", "message"), [("utf-8", "line 2 .*another encoding"), ("hex", "not an encoding")])
def test_an_encoding_that_does_not_fit_is_refused(read, encoding, message):
    with pytest.raises(UserError, match=message):
        read("id,city\n1,Århus\n".encode("cp1252"), encoding=encoding)


FEW_WORDS = {
    "cp1252": ["Café", "Größe", "“Fine” – it’s €5", "José Müller, Søren", "£5", "não é", "à côté", "20°C"],
    "gbk": ["我的卡还没有到", "请退款，谢谢", "张三"],
    "shift_jis": ["カードが届きません", "山田太郎"],
    "cp949": ["카드가 도착하지 않았습니다"],
    "big5": ["我的卡還沒有到，請退款"],
    "euc_jp": ["カードが届きません"],
    "cp1251": ["Очень хорошо", "Иван"],
    "cp1250": ["Zażółć gęślą jaźń", "Příliš žluťoučký kůň"],
    "cp1253": ["Η κάρτα μου δεν έφτασε"],
    "cp1254": ["Kartım henüz ulaşmadı, teşekkürler"],
    "mac_roman": ["Größe für Bücher"],
    "utf-16-le": ["Café", "我的卡还没有到" * 9],
    "utf-16-be": ["Café", "Очень хорошо" * 9],
}
ENGLISH = [
    f"{number};{who} {what} {when}\r\n"
    for number, (who, what, when) in enumerate(
        product(
            ["My sister", "The driver", "Your shop", "Nobody"],
            ["lost the card", "wants a refund", "paid twice", "changed the PIN", "called about a fee"],
            ["yesterday.", "last week!", "again?"],
        )
    )
]


@pytest.mark.parametrize(("encoding", "text"), [(name, text) for name, texts in FEW_WORDS.items() for text in texts])
def test_a_file_of_a_few_words(read, encoding, text):
    assert cells_of(read(f"id;text\n1;{text}\n".encode(encoding))) == [["id", "text"], ["1", text]]


@pytest.mark.parametrize(("encoding", "texts"), [*MESSAGES.items(), *(("cp1252", [text]) for text in WESTERN)])
def test_a_few_other_words_in_an_english_file(read, encoding, texts):
    lines = ["id;text\r\n", *ENGLISH, *(f"0;{text}\r\n" for text in texts), *ENGLISH]
    assert [text for _, text in read("".join(lines).encode(encoding)).rows()][60:-60] == texts


@pytest.mark.parametrize("word", ["é", "aé", "語", "😀"])
def test_utf_8_is_known_wherever_its_sample_is_cut(word):
    for text in (word * 150_000, f"{word} " * 100_000, "x" * 511 + word):
        assert decode(text.encode()).text == text


@pytest.mark.parametrize(("start", "doubts"), [("plain", []), ("naïve", ["mixed_encodings"])])
def test_an_encoding_that_changes_late(read, start, doubts):
    content = f"id,text\n1,{start}\n".encode() + b"2,filler\n" * 30_000 + "3,Café\n".encode("cp1252")
    table = read(content)
    assert (list(table.rows())[-1], [doubt.code for doubt in table.info.doubts]) == (["3", "Café"], doubts)
    assert not read(content, encoding="cp1252").info.doubts
