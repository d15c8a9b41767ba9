from typing import cast

from django.contrib.auth.models import User

from designer.errors import UserError
from designer.models import Credential
from designer.outside.secrets import Kind, Secret


def find_secret(name: str, user: User) -> Secret:
    found = Credential.objects.usable_by(user).named(name)
    if found is None:
        raise UserError(
            f"{user.get_username()} has no credential “{name}”. Add it on the Credentials page, "
            "or ask its owner to share it."
        )
    return Secret(found.name, cast(Kind, found.kind), found.host_list, found.label, found.read_secret())
