"""Which account belongs to someone whom the provider vouches for.

An address opens an account only once, if the provider has verified it and an admin has reserved the account for it.
The address on the Account page opens nothing, since anyone can type any.
"""

import logging
import re
import unicodedata
from itertools import chain, count
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from designer.accounts.usernames import person_named
from designer.errors import UserError
from designer.models import Identity

logger = logging.getLogger(__name__)

_DEACTIVATED = "Your account is deactivated. An admin can let you back in."


class Visitor(NamedTuple):
    subject: str
    address: str
    verified: bool
    name: str

    @property
    def verified_address(self) -> str:
        return self.address if self.verified else ""


class Refused(UserError):
    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status


def identities() -> QuerySet[Identity]:
    """Those of an earlier provider don't count: its subjects may mean other people at this one."""
    return Identity.objects.filter(issuer=settings.OIDC.issuer) if settings.OIDC else Identity.objects.none()


def identity_of(person: User) -> Identity | None:
    return identities().filter(user=person).first()


def check_domain(visitor: Visitor) -> None:
    assert settings.OIDC
    if settings.OIDC.allows(visitor.verified_address):
        return
    if not visitor.address:
        raise Refused("The provider sent no e-mail address for you. An admin must have it send the “email” claim.")
    if not visitor.verified:
        raise Refused(
            f"The provider doesn't say that {visitor.address} is verified. Verify it there, or ask an admin to have "
            "it send “email_verified” (in Entra ID, “xms_edov”)."
        )
    raise Refused(f"{visitor.address} is not in a domain that may sign in here. Use your work account.")


@transaction.atomic
def account_of(visitor: Visitor) -> User | None:
    """The account that is connected to them, or was reserved for them and now is."""
    held = identities().select_for_update()
    identity = held.filter(subject=visitor.subject).first()
    if not identity and visitor.verified:
        identity = held.filter(subject="", address=visitor.address).first()
    if not identity:
        return None
    person = identity.user
    if not person.is_active:
        raise Refused(_DEACTIVATED)
    if visitor.verified and identity.address and person.email.lower() == identity.address:
        person.email = visitor.address  # one that they changed or cleared stays as it is
        person.save(update_fields=["email"])
    _save(person, visitor)
    return person


def _with_address(address: str) -> QuerySet[User]:
    matching = User.objects.filter(Q(email__iexact=address) | Q(identity__address=address))
    return matching if address else matching.none()


def check_newcomer(visitor: Visitor) -> None:
    """Or someone who was deactivated before they ever used single sign-on would get a new account."""
    if _with_address(visitor.address).filter(is_active=False).exists():
        raise Refused(_DEACTIVATED)
    namesake = person_named(_plain_name(visitor))
    if namesake and not (namesake.is_active or namesake.email or identity_of(namesake)):
        raise Refused(f"The account “{namesake}” is deactivated. If it was never yours, ask an admin to invite you.")


def may_have_an_account(visitor: Visitor) -> bool:
    namesake = person_named(_plain_name(visitor))
    return _with_address(visitor.address).exists() or bool(
        namesake and namesake.is_active and not identity_of(namesake)
    )


@transaction.atomic
def new_account(visitor: Visitor) -> User:
    check_newcomer(visitor)
    plain = _plain_name(visitor)
    names = chain([plain, _as_name(visitor.address)], (f"{plain}-{number}" for number in count(2)))
    person = User.objects.create_user(next(name for name in names if name and not person_named(name)), visitor.address)
    _save(person, visitor)
    return person


def _plain_name(visitor: Visitor) -> str:
    return _as_name((visitor.address or visitor.name).partition("@")[0]) or "person"


def _as_name(text: str) -> str:
    return re.sub(r"[^\w.@+-]", "", unicodedata.normalize("NFKC", text))[:140]


@transaction.atomic
def connect(person: User, visitor: Visitor) -> None:
    """For someone who is signed in both here and at the provider."""
    if (holder := account_of(visitor)) and holder != person:
        raise Refused(
            f"That sign-in belongs to the account “{holder}”. An admin can disconnect it on the People page.", 409
        )
    if identities().filter(user=person).exclude(subject__in=["", visitor.subject]).exists():
        raise Refused("Your account is already connected. An admin can disconnect it on the People page.", 409)
    _save(person, visitor)


def _save(person: User, visitor: Visitor) -> None:
    assert settings.OIDC
    if not identities().filter(user=person, subject=visitor.subject).exists():
        logger.info("%s was connected to single sign-on.", person, extra={"user": person, "person": person})
    found = {"issuer": settings.OIDC.issuer, "subject": visitor.subject, "address": visitor.verified_address}
    Identity.objects.update_or_create(user=person, defaults=found)


def check_reservable(address: str, person: User | None = None) -> None:
    assert settings.OIDC
    if not (address.isascii() and settings.OIDC.allows(address)):
        raise UserError(f"{address} is not in a domain of BRANCHLINE_OIDC_DOMAINS, so it could not sign in.")
    if (taken := identities().filter(address=address.lower()).first()) and taken.user != person:
        raise UserError(f"{address} already signs in as “{taken.user}”.")


def reserve(person: User, address: str) -> None:
    """The next sign-in with this verified address gets the account."""
    assert settings.OIDC
    awaited = {"issuer": settings.OIDC.issuer, "subject": "", "address": address.lower()}
    Identity.objects.update_or_create(user=person, defaults=awaited)
