"""User names ignore case in every script. They are compared here, because SQLite folds only ASCII letters."""

import unicodedata

from django.contrib.auth.models import User


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name.strip()).casefold())


def person_named(name: str) -> User | None:
    """An older installation may hold two names that differ only in case. The exact spelling wins, then the older."""
    wanted = folded(name)
    people = User.objects.order_by("pk").values_list("username", "pk")
    alike = {username: pk for username, pk in people if folded(username) == wanted} if wanted else {}
    return User.objects.get(pk=alike.get(name.strip(), min(alike.values()))) if alike else None
