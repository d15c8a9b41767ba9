"""API tokens. They are long and random, so a fast hash protects them as well as a slow one would."""

import hashlib
import secrets

from django.contrib.auth.models import User

from designer.models import ApiToken


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def create_token(user: User) -> str:
    token = f"bl_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, sha256=_digest(token), hint=token[:8])
    return token


def user_for_token(token: str) -> User | None:
    return User.objects.filter(api_tokens__sha256=_digest(token.strip()), is_active=True).first()
