"""How plain text shows what a page shows by position, by a line or by a font."""

import re

TICKED, UNTICKED = "☒", "☐"
_RAISED = str.maketrans("0123456789+-−–=()n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿ")
_LOWERED = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
# These read the same on the line: 1st, 2ème, Mme, and signs that are raised anyway.
_PLAIN_WHEN_RAISED = re.compile(r"st|nd|rd|th|ST|ND|RD|TH|er|re|ère|e|ème|me|lle|TM|[ºª²³¹]|\W*")

# The Symbol font, from its space (0x20) and from 0xA0.
_SYMBOL = dict(
    enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼", 0x20)
) | dict(
    enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ 〉∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭", 0xA0)
)
# Of the picture fonts, only the signs that carry meaning in a form or a list.
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": dict(zip(b" (*JKLlmnopqrux\x9f\xa1\xa7\xa8", " ☎✉☺😐☹●○■☐☐☐☐◆☒•○▪☐", strict=True))
    | dict(zip(b"v\xd8\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xf0\xfb\xfc\xfd\xfe", "❖➢←→↑↓←→↑↓⇨✗✓☒☑", strict=True)),
    "wingdings 2": dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
    "webdings": dict(zip(b" acr", " ✓☐✗", strict=True)),
}


def raised(text: str) -> str:
    """As in 10⁶ and x^(a+b)."""
    if _PLAIN_WHEN_RAISED.fullmatch(text.strip()):
        return text
    return _shifted(text, r"[-−–+=()\dn, ]+", _RAISED, "^")


def lowered(text: str) -> str:
    """As in CO₂ and V_(max)."""
    return _shifted(text, r"[-−–+=()\d, ]+", _LOWERED, "_") if re.search(r"\w", text) else text


def struck(text: str) -> str:
    return labelled("struck out", text)


def labelled(label: str, text: str) -> str:
    words = text.strip()
    return text.replace(words, f"[{label}: {words}]", 1) if words else text


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS or font.lower() == "wingdings 3"


def symbols(font: str, text: str) -> str:
    """What a symbol font draws for this text. Office stores such a sign as a letter, or as that letter plus 0xF000."""
    signs = _FONTS.get(font.lower(), {})
    codes = (code - 0xF000 if 0xF020 <= code <= 0xF0FF else code for code in map(ord, text))
    return "".join(signs.get(code, "\ufffd") if 0x20 < code <= 0xFF and code != 0xA0 else chr(code) for code in codes)


def _shifted(text: str, has_own_characters: str, characters: dict[int, int], sign: str) -> str:
    words = text.strip()
    if re.fullmatch(has_own_characters, words):
        return text.translate(characters)
    return text.replace(words, f"{sign}{words}" if len(words) == 1 else f"{sign}({words})", 1)
