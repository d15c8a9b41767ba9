import io
import zipfile
from email.message import EmailMessage

import pytest
from PIL import Image

from designer.errors import UserError
from designer.formats.documents import NothingRead, extract, page_picture
from tests.support.document_parts import CASES, compound_file, needs_tesseract, outlook_item, saved, scan_of, shapes
from tests.support.documents import pdf_bytes


def mail(subject="Invoice", text="See attached.", **attachments):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(text)
    for name, content in attachments.items():
        kind = {} if isinstance(content, EmailMessage) else {"maintype": "application", "subtype": "octet-stream"}
        message.add_attachment(content, filename=name.replace("_", "."), **kind)
    return message


def zipped(name, content):
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return result.getvalue()


def test_an_encoded_mail_is_decoded_whatever_its_name(read):
    text = read("saved.txt", (CASES / "base64-body.eml").read_bytes()).text
    assert "Subject: Réclamation: commande abîmée\n\nBonjour, la commande K100001 est arrivée abîmée." in text


def test_the_invoice_in_a_mail_is_its_second_page():
    body, invoice = extract(CASES / "birch.eml", "birch.eml").pages
    assert "Attachments: B-55.pdf" in body.text
    assert invoice.text.startswith("# Attachment: B-55.pdf\n\nBirch Conseil SARL")


def test_zips_and_forwarded_mails_are_opened_and_what_cannot_be_read_is_named(read):
    forwarded = mail("Earlier", "The first letter.", old_pdf=pdf_bytes("Old terms"))
    content = mail(a_zip=zipped("../in.txt", "Zipped words"), b_bin=bytes(range(256)), c_zip=b"no", fwd_eml=forwarded)
    document = read("a.eml", content.as_bytes())
    ends = [page.text.splitlines()[-1] for page in document.pages]
    assert ends == ["See attached.", "Zipped words", "The first letter.", "Old terms"]
    warning = document.unread_warning("a.eml")
    assert "1 attachment (b.bin) on page 1 of a.eml was not read: it is not text" in warning
    assert "1 attachment (c.zip) on page 1 of a.eml was not read: it is damaged" in warning


def test_mails_inside_mails_end_at_the_limit(read):
    message = mail()
    for _ in range(30):
        message = mail(inner_eml=message)
    with pytest.raises(UserError, match="BRANCHLINE_MAX_ARCHIVE_DEPTH"):
        read("a.eml", message.as_bytes())


def test_the_html_body_is_read_once_and_its_logo_gives_no_warning(read, no_tesseract):
    message = mail(text="Price 10 12")
    message.add_alternative('<p>Price <s>10</s> 12</p><img src="cid:logo">', subtype="html")
    message.get_payload(1).add_related(saved(shapes((200, 80))), "image", "png", cid="<logo>")
    document = read("a.eml", message.as_bytes())
    assert (document.text, document.unread_warning("a")) == ("Subject: Invoice\n\nPrice [struck out: 10] 12", "")
    assert [each.kind for each in document.pages[0].omissions] == ["picture"]


@pytest.mark.parametrize("label", ["; charset=x-unknown", "", "; charset=us-ascii"])
def test_a_wrong_charset_label_loses_no_letters(read, label):
    text = "Grüße aus Köln, schöne Größe"
    assert read("a.eml", f"Subject: Köln\nContent-Type: text/plain{label}\n\n{text}").text == f"Subject: Köln\n\n{text}"


def test_an_outlook_message_with_a_file_and_a_message_attached(read):
    inner = outlook_item(24, {0x0037: "Earlier", 0x1000: "The first letter."})
    attachments = {
        "__attach_version1.0_#00000000": outlook_item(8, {0x3705: 1, 0x3707: "bill.pdf", 0x3701: pdf_bytes("Due 45")}),
        "__attach_version1.0_#00000001": outlook_item(
            8, {0x3705: 5, 0x3001: "Earlier"}, **{"__substg1.0_3701000D": inner}
        ),
        "__attach_version1.0_#00000002": outlook_item(8, {0x3705: 7, 0x3707: "cloud.xlsx"}),
    }
    content = compound_file(
        outlook_item(32, {0x0037: "Échéance", 0x0E04: "Accounts", 0x1000: "Ci-joint."}, **attachments)
    )
    document = read("renamed.dat", content)
    assert [page.text for page in document.pages] == [
        "To: Accounts\nSubject: Échéance\nAttachments: bill.pdf, Earlier, cloud.xlsx\n\nCi-joint.",
        "# Attachment: bill.pdf\n\nDue 45",
        "# Attachment: Earlier\n\nSubject: Earlier\n\nThe first letter.",
    ]
    assert "1 attachment (cloud.xlsx) on page 1 of a.msg was not read: only a link" in document.unread_warning("a.msg")
    with pytest.raises(UserError, match=r"a\.msg is damaged"):
        read("a.msg", content[:700])


def test_an_attached_photo_is_a_page_whose_picture_can_be_had(read, tmp_path, no_tesseract):
    document = read("a.eml", mail(x_zip=zipped("photo.jpg", saved(shapes((3_200, 800)), "JPEG"))).as_bytes())
    (page,) = document.picture_pages
    assert (page.number, document.unread_pages) == (2, [2])
    assert Image.open(io.BytesIO(page_picture(tmp_path / "blob", "a.eml", page))).size == (1_600, 400)


@needs_tesseract
def test_a_photo_of_an_invoice_is_read():
    (page,) = extract(CASES / "photo.jpg", "photo.jpg").pages
    assert "Invoice CP-19" in page.text and "Total due EUR 45.00" in page.text
    assert (page.scanned, page.picture) == (True, (1,))


@needs_tesseract
def test_every_page_of_a_tiff_and_a_turned_or_transparent_picture_are_read(read):
    first, second = scan_of("The first sheet"), scan_of("The second sheet")
    tiff = saved(first.convert("1", dither=0), "TIFF", save_all=True, append_images=[second.convert("1", dither=0)])
    assert [page.text for page in read("a.tif", tiff).pages] == ["The first sheet", "The second sheet"]
    (exif := Image.Exif())[0x0112] = 6
    assert read("a.jpg", saved(first.rotate(90, expand=True), "JPEG", exif=exif)).text == "The first sheet"
    (clear := Image.new("RGBA", first.size)).putalpha(first.convert("L").point(lambda shade: 255 - shade))
    assert read("a.png", saved(clear)).text == "The first sheet"


@needs_tesseract
def test_a_statement_scanned_askew_keeps_its_empty_cells(read):
    rows = [["Date", "Details", "Paid out", "Paid in", "Balance"]]
    rows += [["13 May", "Rent paid", "75.00", "", "925.00"], ["14 May", "Tax refund", "", "310.00", "835.00"]] * 2
    drawn = [(50 + 100 * x, 80 + 18 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row) if text]
    picture = scan_of(drawn).rotate(1, Image.Resampling.BICUBIC, fillcolor="white")
    assert [line for line in read("a.png", saved(picture)).text.splitlines() if line] == [
        " | ".join(row) for row in rows
    ]


def test_a_picture_says_why_it_is_not_read(read, no_tesseract, monkeypatch):
    with pytest.raises(NothingRead, match="Install Tesseract") as raised:
        read("a.png", saved(shapes()))
    assert len(raised.value.document.picture_pages) == 1
    with pytest.raises(UserError, match="damaged or cut short"):
        read("a.png", saved(shapes())[:-900])
    with pytest.raises(UserError, match="Save it as JPEG"):
        read("a.heic", b"\0\0\0\x18ftypheic" + bytes(50))
    monkeypatch.setenv("BRANCHLINE_MAX_PIXELS", "1000")
    with pytest.raises(UserError, match="BRANCHLINE_MAX_PIXELS"):
        read("a.png", saved(shapes()))


def test_an_email_in_utf_16_or_with_a_space_after_a_header(read):
    content = (CASES / "base64-body.eml").read_text()
    for variant in (content.encode("utf-16"), content.replace(": base64", ": Base64 ")):
        assert read("a.eml", variant).text == read("a.eml", content).text


def test_outlooks_wrapping_of_attachments_is_named(read):
    document = read("a.eml", mail(winmail_dat=b"\x78\x9f\x3e\x22\0\0\1\0junk").as_bytes())
    assert "(winmail.dat) on page 1 of a.eml was not read: it is Outlook's" in document.unread_warning("a.eml")
