from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError
from django.core.validators import validate_email
from django.db import transaction

from designer.accounts.identities import check_reservable, identities, identity_of, reserve
from designer.accounts.invitations import shut_out
from designer.errors import UserError
from designer.models import Identity
from designer.operations.plain_command import PlainCommand
from designer.operations.setup import prepare


class Command(PlainCommand):
    help = (
        "Make an admin of whoever has this address at the single sign-on provider. A newcomer gets the first account."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("address", help="An e-mail address that the provider has verified")
        parser.add_argument(
            "--replace", action="store_true", help="Take the first account from its holder, and end its API tokens"
        )

    def handle(self, *args: Any, address: str, replace: bool, **options: Any) -> None:
        if not settings.OIDC:
            raise CommandError("Single sign-on is not set up. Set BRANCHLINE_OIDC_ISSUER first.", returncode=2)
        first, address = prepare(), address.strip()
        held = identity_of(first)
        try:
            validate_email(address)
            known = [identity.user for identity in identities().filter(address=address.lower(), user__is_active=True)]
            person = _promote(known) if known and not replace else _give(first, held, address, replace)
        except ValidationError:
            raise CommandError(f"“{address}” is not an e-mail address.", returncode=2) from None
        except UserError as error:
            raise CommandError(error, returncode=2) from None
        self.stdout.write(f"{address} signs in as “{person}”, an admin.")
        if person == first and held and held.address not in ("", address.lower()):
            self.stdout.write(f"{held.address} no longer does.")


def _promote(known: list[User]) -> User:
    person, *others = known
    if others:
        raise UserError(f"Several accounts have had that address: {', '.join(map(str, known))}. Use the People page.")
    person.is_staff = True
    person.save(update_fields=["is_staff"])
    return person


@transaction.atomic
def _give(first: User, held: Identity | None, address: str, replace: bool) -> User:
    check_reservable(address, first)
    if replace:
        first.email = ""
        shut_out(first)
        first.api_tokens.all().delete()
    elif (held and held.subject) or (settings.PASSWORDS and first.has_usable_password()):
        raise UserError(
            f"Nobody has signed in as {address}, and the first account is taken. Have them sign in and run this "
            "again, or hand them the first account with --replace."
        )
    reserve(first, address)
    return first
