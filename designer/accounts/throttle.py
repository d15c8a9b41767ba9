"""Slowing down password guesses, in a way that lets no single address lock everyone out of an account.

django-axes has one limit for all of its counters. Set low, it lets anyone lock a colleague out, or one person's typos
lock out an office behind one address; set high, it allows that many guesses. So the three limits are counted here.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.timezone import now

from designer.models import PasswordAttempt

logger = logging.getLogger(__name__)

WINDOW = timedelta(minutes=15)
MOST_FOR_AN_ACCOUNT_FROM_AN_ADDRESS, MOST_FOR_AN_ACCOUNT, MOST_FROM_AN_ADDRESS = 5, 30, 100


def _account(name: str) -> str:
    return hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()


@contextmanager
def throttled(request: HttpRequest, name: str) -> Iterator[None]:
    """Check a password inside this. The attempt counts as wrong unless the block ends without an exception."""
    account, address = _account(name), request.META.get("REMOTE_ADDR", "")[:64]
    PasswordAttempt.objects.filter(at__lt=now() - WINDOW).delete()
    # Recorded before it is counted, so that guesses sent all at once see each other.
    attempt = PasswordAttempt.objects.create(account=account, address=address)
    alike = PasswordAttempt.objects.filter(account=account, address=address)
    if (
        alike.count() > MOST_FOR_AN_ACCOUNT_FROM_AN_ADDRESS
        or PasswordAttempt.objects.filter(account=account).count() > MOST_FOR_AN_ACCOUNT
        or PasswordAttempt.objects.filter(address=address).count() > MOST_FROM_AN_ADDRESS
    ):
        attempt.delete()
        logger.warning("Too many wrong passwords from %s.", address, extra={"address": address})
        message = f"Too many wrong passwords. Try again in {WINDOW.seconds // 60} minutes, or ask an admin for a link."
        raise ValidationError(message, code="throttled")
    yield
    alike.delete()


def forgive(name: str) -> None:
    PasswordAttempt.objects.filter(account=_account(name)).delete()
