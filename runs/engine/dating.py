"""Detects from a step's wording whether its answers depend on today's date."""

import re

_SPAN = r"(day|week|month|quarter|year)s?"
# "Today" or "this week" alone doesn't count: it usually describes what a customer wants, which no date changes.
_PHRASES = (
    r"today['’]?s date|(current|present) date|(as of|as at|before|after|until|since|from|to|than|with) (today|now)",
    r"overdue|past[ -]due|in arrears|expired|lapsed|upcoming|in the (past|future)",
    r"still (valid|active|current|in (force|effect|date))|(under|in|out of) warranty",
    r"(due|expir\w+|ends?|renews?|starts?) (today|tomorrow|soon|this week|within)",
    rf"age|how (old|long ago)|(older|younger|newer) than|{_SPAN} (left|remaining|since|until|old|ago|late|open)",
    rf"(last|next|past|previous|current|coming) (\w+ )?{_SPAN}|this (month|quarter|year)|year[ -]to[ -]date",
    # German, French, Spanish and Portuguese, Italian, Dutch
    r"heut(e|ig\w*)|überfällig\w*|abgelaufen\w*|aujourd['’]hui|en retard|échue?s?|expirée?s?|hoy|hoje|vencid[oa]s?",
    r"oggi|scadut[oaie]|vandaag|verlopen|achterstallig\w*",
)
_ABOUT_THE_DATE = re.compile(rf"\b({'|'.join(_PHRASES)})\b", re.I)


def words_about_the_date(text: str) -> str:
    """The first date-dependent words found, if any. A column's name, such as days_overdue, counts too."""
    found = _ABOUT_THE_DATE.search(re.sub(r"[\s_]+", " ", text))
    return found[0] if found else ""
