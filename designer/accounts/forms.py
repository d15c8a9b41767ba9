from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, QueryDict

from designer.accounts.identities import check_reservable, identity_of
from designer.accounts.throttle import throttled
from designer.accounts.usernames import person_named
from designer.errors import UserError

_MAIL_HELP = "Told when a run needs an answer, fails or ends with warnings. Leave it empty for no e-mail."


class SignInForm(auth_forms.AuthenticationForm):
    error_messages = {"invalid_login": "That user name and password don't match an account."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = "User name"

    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        return person.username if (person := person_named(typed)) else typed

    def clean(self) -> dict[str, Any]:
        if self.errors:  # no password is checked, so the earlier wrong ones must not be forgiven
            return self.cleaned_data
        assert self.request
        with throttled(self.request, self.cleaned_data["username"]):
            return super().clean()


class NewPasswordForm(auth_forms.SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = "At least 10 characters. A few unrelated words work well."
        self.fields["new_password2"].label, self.fields["new_password2"].help_text = "New password again", ""


class ChangePasswordForm(NewPasswordForm):
    current = forms.CharField(
        label="Current password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )
    field_order = ["current"]

    def __init__(self, request: HttpRequest, *args: Any) -> None:
        super().__init__(request.user, *args)
        self.request = request
        if not self.user.has_usable_password():
            del self.fields["current"]

    def clean_current(self) -> None:
        with throttled(self.request, self.user.get_username()):
            if not self.user.check_password(self.cleaned_data["current"]):
                raise ValidationError("That is not your current password.")


class EmailForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["email"]
        labels = {"email": "E-mail address"}
        help_texts = {"email": _MAIL_HELP}


class NewOwnerForm(forms.Form):
    owner = forms.ModelChoiceField(User.objects.none(), label="New owner", empty_label="Choose a person…")

    def __init__(self, data: QueryDict | None, present: User) -> None:
        super().__init__(data)
        others = User.objects.filter(is_active=True).exclude(pk=present.pk).order_by("username")
        self.fields["owner"].queryset = others  # type: ignore[attr-defined]


class DeactivationForm(NewOwnerForm):
    owner = forms.ModelChoiceField(
        User.objects.none(),
        required=False,
        label="Hand the agents that they shared to",
        empty_label="Nobody",
        help_text="The new owner sees every run of those agents. Private agents are not handed over.",
    )
    address = forms.EmailField(
        required=False,
        max_length=254,
        label="Their address at the single sign-on provider",
        help_text="They never connected it, so make sure of it. It keeps them from getting a new account.",
    )

    def __init__(self, data: QueryDict | None, person: User, *, has_shared: bool) -> None:
        super().__init__(data, person)
        self.initial["address"] = person.email
        if not has_shared:
            del self.fields["owner"]
        if not settings.OIDC or identity_of(person):
            del self.fields["address"]


def _reservable(address: str, person: User | None = None) -> str:
    try:
        check_reservable(address, person)
    except UserError as error:
        raise ValidationError(str(error)) from None
    return address


class IdentityForm(forms.Form):
    address = forms.EmailField(
        required=False,
        max_length=254,
        label="Their address at the provider",
        help_text="Whoever next signs in with it gets this account and its work. Leave it empty for nobody.",
        widget=forms.EmailInput({"autofocus": True}),
    )

    def __init__(self, data: QueryDict | None, person: User, address: str) -> None:
        super().__init__(data, initial={"address": address})
        self.person = person

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        return address and _reservable(address, self.person)


class InvitationForm(forms.ModelForm):  # type: ignore[type-arg]
    with_password = forms.BooleanField(
        required=False,
        label="Give them a password instead",
        help_text="For someone who has no account at your single sign-on provider. You get a link to send them.",
    )

    class Meta:
        model = User
        fields = ["username", "email", "is_staff"]
        field_classes = {"username": auth_forms.UsernameField}
        widgets = {"username": forms.TextInput({"autofocus": True})}
        labels = {"username": "User name", "email": "E-mail address", "is_staff": "Make them an admin"}
        help_texts = {
            "username": "They sign in with it, and Questions are assigned to it. Letters, digits and @ . + - _ only.",
            "email": _MAIL_HELP,
            "is_staff": "Admins manage people and model connections.",
        }

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        if not (settings.OIDC and settings.PASSWORDS):
            del self.fields["with_password"]
        if settings.OIDC:
            self.fields["username"].help_text = "Questions are assigned to it. Letters, digits and @ . + - _ only."
            self.fields["email"].help_text = "With single sign-on, whoever has this address gets the account."
            self.fields["email"].required = not settings.PASSWORDS

    @property
    def by_provider(self) -> bool:
        return bool(settings.OIDC) and not ("with_password" in self.fields and self["with_password"].data)

    def clean_email(self) -> str:
        address: str = self.cleaned_data["email"]
        if self.by_provider and not address:
            raise ValidationError("Single sign-on needs the address that they have at the provider.")
        return _reservable(address) if self.by_provider else address

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if person_named(name):
            raise ValidationError("Someone already has this user name. Choose another.")
        return name
