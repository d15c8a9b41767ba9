"""The exchange with the OpenID Connect provider, which ends in who a visitor is."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.http import HttpRequest
from django.urls import reverse
from joserfc.errors import JoseError

from designer.accounts.identities import Refused, Visitor
from designer.web.http import public_url

logger = logging.getLogger(__name__)

WAIT_SECONDS = 10
_VERIFIED = ("email_verified", "xms_edov")  # Entra ID sends only the second
_STATES = DjangoIntegration("provider")


class Errand(NamedTuple):
    """Why the browser was sent to the provider. It is kept with the state, so each tab has its own."""

    next: str
    connect_to: int | None = None


def sign_in_url(request: HttpRequest, errand: Errand, *, afresh: bool = False) -> str:
    """`afresh` has the provider ask who it is, though someone is signed in there."""
    callback = public_url(request, reverse("sso-callback"))
    with _explained():
        client = _client()
        begun = client.create_authorization_url(callback, prompt="login" if afresh else None)
    client.save_authorize_data(request, redirect_uri=callback, errand=list(errand), **begun)
    return str(begun["url"])


def errand_of(request: HttpRequest) -> Errand | None:
    """None unless this browser began the sign-in, within the hour, and has not finished it."""
    state = _STATES.get_state_data(request.session, request.GET.get("state"))
    return Errand(*state["errand"]) if state else None


def visitor_of(request: HttpRequest) -> Visitor:
    with _explained():
        client = _client()
        token = client.authorize_access_token(request)
        if "id_token" not in token:
            raise ValueError("it has no ID token")
        claims = token["userinfo"]
        if not (subject := str(claims["sub"] or "")) or len(subject) > 255 or not subject.isprintable():
            raise ValueError("its subject is not valid")
        # An address and the word that it is verified must come from the same reply.
        is_complete = "email" in claims and any(name in claims for name in _VERIFIED)
        if not is_complete and "userinfo_endpoint" in client.server_metadata:
            more = client.userinfo(token=token)
            claims = claims if "email" in claims and "email" not in more else more
    address = _address(claims)
    verdict = next((claims[name] for name in _VERIFIED if name in claims), False)
    verified = bool(address) and str(verdict).lower() == "true"  # some providers send it as text
    return Visitor(subject, address, verified, name=str(claims.get("preferred_username") or "")[:150])


def _address(claims: Mapping[str, Any]) -> str:
    address = str(claims.get("email") or "").strip()
    try:
        validate_email(address)
    except ValidationError:
        return ""
    # Lowering some other letters gives an ASCII one, and so somebody else's address.
    return address.lower() if address.isascii() and len(address) <= 254 else ""


def _client() -> DjangoOAuth2App:
    """Made anew each time, so that new keys count at once, and nobody is sent to a provider that is down."""
    assert settings.OIDC
    client = DjangoOAuth2App(
        _STATES,
        client_id=settings.OIDC.client_id,
        client_secret=settings.OIDC.client_secret,
        server_metadata_url=f"{settings.OIDC.issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email profile",
            "code_challenge_method": "S256",
            "default_timeout": WAIT_SECONDS,
            "verify": os.environ.get("SSL_CERT_FILE") or True,
        },
    )
    methods = client.load_server_metadata().get("token_endpoint_auth_methods_supported")
    if methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    # Authlib raises the built-in ones for a reply that has the wrong shape.
    except (
        AuthlibBaseError,
        JoseError,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as e:
        assert settings.OIDC
        detail = " ".join(str(e).replace(settings.OIDC.client_secret, "***").split())[:400]
        logger.warning("Single sign-on failed. %s: %s", type(e).__name__, detail)
        if getattr(e, "error", None) == "access_denied":
            raise Refused("The sign-in was cancelled, or the provider doesn't let you use Branchline.") from None
        raise Refused(f"{_cause(e)} The server's log has the details.", status=502) from None


def _cause(error: Exception) -> str:
    match error:
        case requests.exceptions.SSLError():
            return "The provider's certificate is not trusted. For a company's own, an admin sets SSL_CERT_FILE."
        case requests.ConnectionError() | requests.Timeout():
            return "The provider can't be reached. Try again in a few minutes."
        case requests.HTTPError(response=requests.Response(status_code=status)) if status >= 500 or status == 429:
            return "The provider is out of order. Try again in a few minutes."
        case MismatchingIssuerError():
            return "The provider names another issuer. An admin must correct BRANCHLINE_OIDC_ISSUER."
        case InvalidIDTokenError() | JoseError():
            return "The provider's ID token is not valid. If this goes on, an admin should check the server's clock."
        case AuthlibBaseError(error="invalid_client" | "unauthorized_client"):
            return (
                "The provider doesn't accept Branchline. An admin must check BRANCHLINE_OIDC_CLIENT_ID and "
                "BRANCHLINE_OIDC_CLIENT_SECRET, which may have expired."
            )
        case AuthlibBaseError():
            return "The provider did not complete the sign-in. Try again, and tell an admin if this goes on."
    return "The provider's reply is not OpenID Connect. An admin must check BRANCHLINE_OIDC_ISSUER."
