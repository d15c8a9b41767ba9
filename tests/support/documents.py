"""Small documents, made for tests."""

import io
import random
import re
import zipfile

WORDS = re.findall(r"\w+", "the team reviewed each regional plan and agreed that costs stay level while orders grow")


def pdf_bytes(*pages):
    """A page is a string, or a list of `(x, y, text)` drawn in that order, with y counted from the top."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for page in pages:
        lines = [(50, 60 + 12 * n, line) for n, line in enumerate(page.splitlines())] if isinstance(page, str) else page
        drawing = "\n".join(f"BT /F1 10 Tf {x} {792 - y} Td ({text}) Tj ET" for x, y, text in lines)
        objects.append(f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream")
        resources = "/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects)} 0 R>>")
    kids = " ".join(f"{number} 0 R" for number in range(5, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    written, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(written):010} 00000 n \n"
        written += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    ending = f"xref\n0 {size}\n{table}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(written)}\n%%EOF"
    return (written + ending).encode("latin-1")


def with_scanned_page(pdf, text):
    """The PDF with one more page, which is only a picture of `text`."""
    import pypdfium2 as pdfium

    picture, result = io.BytesIO(), io.BytesIO()
    pdfium.PdfDocument(pdf_bytes(text))[0].render(scale=3).to_pil().save(picture, "PDF", resolution=216)
    joined = pdfium.PdfDocument(pdf)
    joined.import_pages(pdfium.PdfDocument(picture.getvalue()))
    joined.save(result)
    return result.getvalue()


def docx_bytes(body, **parts):
    """`body` and each part, such as `footnotes`, are WordprocessingML with the prefix `w`."""
    spaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="urn:mc"'
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in (parts | {"document": f"<w:body>{body}</w:body>"}).items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {spaces}>{xml}</w:{name}>")
    return result.getvalue()


def fact(marker):
    return f"Site K{marker:06} shipped its first order this spring."


def report(characters, markers=(), seed=0):
    """Paragraphs of filler, with one fact for each marker, evenly spread."""
    dice = random.Random(seed)
    paragraphs, size = [], 0
    while size < characters:
        sentences = (" ".join(dice.choices(WORDS, k=dice.randint(8, 16))).capitalize() + "." for _ in range(5))
        paragraphs.append(" ".join(sentences))
        size += len(paragraphs[-1]) + 2
    for index, marker in enumerate(markers):
        paragraphs[(2 * index + 1) * len(paragraphs) // (2 * len(markers))] += " " + fact(marker)
    return "\n\n".join(paragraphs)
