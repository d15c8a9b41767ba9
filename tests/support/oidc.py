"""A real OpenID Connect provider: oidc-provider from npm, where `.ci/run` installs it."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests

from tests.support.services import program

MODULES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "branchline-ci" / "oidc" / "node_modules"
SECRET = "s3cret+of/the:client~%20"


@contextmanager
def running_provider(site, client=None, **settings):
    """Gives the variables with which Branchline, at the address `site`, uses it."""
    if not MODULES.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Run the `npm install` line of .ci/run for oidc-provider."
        )
    ours = {"client_id": "branchline", "client_secret": SECRET, "redirect_uris": [f"{site}/sso/callback"]}
    options = json.dumps({"modules": str(MODULES), "client": ours | (client or {}), "settings": settings})
    command = [program("node"), str(Path(__file__).with_name("oidc_provider.mjs")), options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            issuer = process.stdout.readline().strip()
            assert issuer, "The provider did not start."
            yield {
                "BRANCHLINE_OIDC_ISSUER": issuer,
                "BRANCHLINE_OIDC_CLIENT_ID": "branchline",
                "BRANCHLINE_OIDC_CLIENT_SECRET": SECRET,
                "BRANCHLINE_OIDC_DOMAINS": "example.com, @Example.org",
            }
        finally:
            process.kill()


def claims_of(name, **changes):
    """A claim that is changed to None is left out."""
    claims = {"sub": f"id-of-{name}", "email": f"{name}@example.com", "email_verified": True} | changes
    return {key: value for key, value in claims.items() if value is not None}


def at_provider(url, claims):
    """Signs in there as a browser would, and gives the address to which it is sent back."""
    with requests.Session() as browser:
        browser.trust_env = False
        page = browser.get(url, allow_redirects=False).headers["Location"]
        done = browser.post(urljoin(url, page), {"claims": json.dumps(claims)}, allow_redirects=False)
        return browser.get(done.headers["Location"], allow_redirects=False).headers["Location"]
