"""What makes Django itself refuse passwords, once they are turned off."""

from django.conf import settings
from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

BY_PASSWORD = "django.contrib.auth.backends.ModelBackend"
BY_PROVIDER = "designer.accounts.backends.ProviderBackend"
PASSWORDS_ARE_OFF = "Passwords and sign-in links are turned off here. Everyone uses single sign-on."


class ProviderBackend(BaseBackend):
    """It checks no password. A session names its backend, and counts only while the settings list that one."""

    def get_user(self, user_id: int) -> User | None:
        return User.objects.filter(pk=user_id, is_active=True).first()


class PasswordsOnValidator:
    """Or `changepassword` would report success with a password that signs nobody in."""

    def validate(self, password: str, user: User | None = None) -> None:
        if not settings.PASSWORDS:
            raise ValidationError(f"{PASSWORDS_ARE_OFF} Unset BRANCHLINE_OIDC_ONLY to allow them.")

    def get_help_text(self) -> str:
        return ""
