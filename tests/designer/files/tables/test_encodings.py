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
