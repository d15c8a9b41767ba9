"""A strict Content-Security-Policy: nothing inline, nothing evaluated, and nothing from another host."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

HEADER = "Content-Security-Policy"


def policy(*style_hashes: str) -> str:
    styles = " ".join(["'self'", *(f"'{digest}'" for digest in style_hashes)])
    return (
        f"default-src 'self'; style-src {styles}; img-src 'self' data:; object-src 'none'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


def allow_styles(response: HttpResponseBase, *hashes: str) -> None:
    """Let this page use the `<style>` elements that a library injects. Each hash is written `sha256-BASE64`."""
    response[HEADER] = policy(*hashes)


class ContentSecurityPolicyMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        response.headers.setdefault(HEADER, policy())
        return response
