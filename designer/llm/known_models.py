"""What can be inferred from a hosted model's name. docs/providers.md gives the sources."""

import re
from typing import Literal, NamedTuple

# Whether a model thinks by default. One marked "perhaps" can safely be told not to.
Thinks = Literal["no", "perhaps", "by_default", "always"]


class Family(NamedTuple):
    pattern: str  # for the start of the name
    context_tokens: int  # where the price list gives none
    reply_tokens: int
    thinks: Thinks
    sees: bool = True


_FAMILIES = (
    Family(r"gpt-5.*chat|gpt-4o", 128_000, 16_384, "no"),
    Family(r"gpt-[56]", 272_000, 128_000, "by_default"),
    Family(r"gpt-4\.1", 1_000_000, 32_768, "no"),
    Family(r"o3-mini", 200_000, 100_000, "always", sees=False),
    Family(r"o[34]\b", 200_000, 100_000, "always"),
    Family(r"claude-3", 200_000, 4_096, "no"),
    Family(r"claude-[a-z]+-4", 200_000, 32_000, "no"),
    Family(r"claude-", 200_000, 32_000, "by_default"),
    Family(r"gemini-(1\.5|2\.0)", 1_000_000, 8_192, "no"),
    Family(r"gemini-", 1_000_000, 65_536, "by_default"),
)


def family_of(model: str) -> Family | None:
    name = model.rpartition("/")[2].lower()
    return next((family for family in _FAMILIES if re.match(family.pattern, name)), None)
