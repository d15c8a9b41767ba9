"""API tokens. They are long and random, so a fast hash protects them as well as a slow one would."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils.timezone import now

from designer.encryption import digest
from designer.fields import storable
from designer.models import ApiToken

_NOTED_EVERY = timedelta(minutes=1)  # a script that polls shouldn't cost a write each time


def create_token(user: User, name: str = "") -> str:
    token = f"bl_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, name=storable(name).strip()[:100], sha256=digest(token), hint=token[:8])
    return token


def user_for_token(token: str) -> User | None:
    matching = ApiToken.objects.filter(sha256=digest(token.strip()))
    if not (found := matching.filter(user__is_active=True).select_related("user").first()):
        return None
    if not found.last_used_at or found.last_used_at < now() - _NOTED_EVERY:
        matching.update(last_used_at=now())
    return found.user
