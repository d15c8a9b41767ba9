"""An Office equation on one line, as people type one: (a+b)/2, x², √(2)."""

import re

from designer.formats.documents.marks import lowered, raised
from designer.formats.documents.office import Element, attribute, is_on, tag


def equation_text(element: Element) -> str:
    def part(name: str) -> str:
        found = element.find("{*}" + name)
        return "" if found is None else equation_text(found)

    def parts(name: str) -> list[str]:
        return [equation_text(each) for each in element.iterfind("{*}" + name)]

    def setting(name: str, default: str) -> str:
        found = element.find(f"{{*}}{tag(element)}Pr/{{*}}{name}")
        return default if found is None else attribute(found)

    match tag(element):
        case "t":
            return element.text or ""
        case "f" if setting("type", "bar") == "noBar":
            return f"{part('num')} over {part('den')}"
        case "f":
            return f"{_grouped(part('num'))}/{_grouped(part('den'))}"
        case "sSup" | "sSub" | "sSubSup":
            base = _grouped(part("e")) if element.find("{*}e/{*}f") is not None else part("e")
            return base + lowered(part("sub")) + _power(part("sup"))
        case "sPre":
            return lowered(part("sub")) + _power(part("sup")) + part("e")
        case "rad":
            return f"{_power(part('deg'))}√({part('e')})"
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(parts("e")) + setting("endChr", ")")
        case "nary":
            return f"{setting('chr', '∫')}{lowered(part('sub'))}{_power(part('sup'))} {part('e')}"
        case "func":
            return f"{part('fName')} {_grouped(part('e'))}"
        case "limLow":
            return part("e") + lowered(part("lim"))
        case "limUpp":
            return part("e") + _power(part("lim"))
        case "acc":
            return part("e") + setting("chr", "\u0302")
        case "bar":
            return _grouped(part("e")) + ("\u0305" if setting("pos", "bot") == "top" else "\u0332")
        case "m":
            return f"[{'; '.join(parts('mr'))}]"
        case "mr":
            return ", ".join(parts("e"))
        case "eqArr":
            return "; ".join(parts("e"))
        case "oMathPara":
            return "\n".join(parts("oMath"))
        case "phant" if (shown := element.find("{*}phantPr/{*}show")) is not None and not is_on(shown):
            return ""
        case "del" | "moveFrom":
            return ""
    return _in_a_row(element)


def _in_a_row(element: Element) -> str:
    """A fraction is kept apart from its neighbours: one and three quarters is not 13/4."""
    text, after_fraction = "", False
    for child in element:
        if written := equation_text(child):
            is_fraction = tag(child) == "f"
            touches = text[-1:].isalnum() and (written[0].isalnum() or written[0] == "(")
            text += f" {written}" if touches and (is_fraction or after_fraction) else written
            after_fraction = is_fraction
    return text


def _power(text: str) -> str:
    written = raised(text)
    return f"^{_grouped(text)}" if written == text and text.isalpha() else written  # no ordinals in an equation


def _grouped(text: str) -> str:
    return text if re.fullmatch(r"[\d.,]+|[^\W\d]+|\([^()]*\)", text) else f"({text})"
