"""Pictures, drawn PDF pages and Outlook files, made for the readers' tests."""

import io
import shutil
import struct
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from tests.support.documents import pdf_bytes

CASES = Path(__file__).parents[1] / "designer" / "files" / "documents" / "cases"
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed.")


def scan_of(page, *, height=200):
    """A picture of the top of a page, which is as `pdf_bytes` takes one."""
    import pypdfium2 as pdfium

    return pdfium.PdfDocument(pdf_bytes(page))[0].render(scale=3, crop=(0, 792 - height, 0, 0)).to_pil().convert("RGB")


def shapes(size=(600, 400)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).ellipse((0, 0, *size), "navy")
    return image


def saved(image, kind="PNG", **options):
    image.save(result := io.BytesIO(), kind, **options)
    return result.getvalue()


def words(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {792 - y} Td ({text}) Tj ET "


def line(x, y, to_x, to_y):
    return f"{x} {792 - y} m {to_x} {792 - to_y} l S "


def drawn_pdf(drawing, annotations=(), *, form=True, rotation=0):
    """One page of `words` and `line`s. Each annotation is the inside of its dictionary."""
    listed = " ".join(f"{number} 0 R" for number in range(6, 6 + len(annotations)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{listed}]>>' * bool(form and annotations)}>>",
        "<</Type/Pages/Count 1/Kids[5 0 R]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Rotate {rotation}/Resources<</Font<</F1 3 0 R>>>>"
        f"/Contents 4 0 R/Annots[{listed}]>>",
        *(f"<</Type/Annot{each}>>" for each in annotations),
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("latin-1")


def with_picture(pdf, image, x, y, width, height):
    import pypdfium2 as pdfium

    document = pdfium.PdfDocument(pdf)
    page, picture = document[0], pdfium.PdfImage.new(document)
    picture.set_bitmap(pdfium.PdfBitmap.from_pil(image))
    picture.set_matrix(pdfium.PdfMatrix().scale(width, height).translate(x, 792 - y - height))
    page.insert_obj(picture)
    page.gen_content()
    document.save(result := io.BytesIO())
    return result.getvalue()


def outlook_item(header_bytes, properties, **storages):
    """`properties` are text, bytes or numbers, by their numbers in MS-OXPROPS."""
    item, listing = dict(storages), bytes(header_bytes)
    for number, value in properties.items():
        if isinstance(value, int):
            listing += struct.pack("<HHIQ", 3, number, 6, value)
        else:
            kind, content = (0x1F, value.encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
            listing += struct.pack("<HHIQ", kind, number, 6, len(content))
            item[f"__substg1.0_{number:04X}{kind:04X}"] = content
    return item | {"__properties_version1.0": listing}


def compound_file(tree):
    """Microsoft's container, from nested dicts of streams under 4,096 bytes each."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, small, small_chain = [], bytearray(), []

    def add(name, content):
        entries.append(entry := {"name": name, "kind": 1, "next": free, "child": free, "start": end, "size": 0})
        index = len(entries) - 1
        if isinstance(content, dict):
            for child in [add(*each) for each in content.items()]:
                entries[child]["next"], entry["child"] = entry["child"], child
        else:
            count = -(-len(content) // 64)
            entry |= {"kind": 2, "start": len(small_chain), "size": len(content)}
            small_chain.extend([*range(len(small_chain) + 1, len(small_chain) + count), end])
            small.extend(content.ljust(count * 64, b"\0"))
        return index

    add("Root Entry", tree)
    entries[0] |= {"kind": 5, "start": 1, "size": len(small)}
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ",
            *(each["name"].encode("utf-16-le"), len(each["name"]) * 2 + 2, each["kind"], 1),
            *(free, each["next"], each["child"], each["start"], each["size"]),
        )
        for each in entries
    )
    chain, starts, sectors = [0xFFFFFFFD], [], b""
    for part in (bytes(small), struct.pack(f"<{len(small_chain)}I", *small_chain), directory):
        count = -(-len(part) // 512)
        starts.append(len(chain))
        chain += [*range(len(chain) + 1, len(chain) + count), end]
        sectors += part.ljust(count * 512, b"\0")
    sizes = (0, 1, starts[2], 0, 4096, starts[1], starts[2] - starts[1], end, 0, 0)
    header = struct.pack("<8s16x5H6x10I", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 3, 0xFFFE, 9, 6, *sizes)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(chain)}I", *chain).ljust(512, b"\xff") + sectors
