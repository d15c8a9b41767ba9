"""The vendored Lucide icons as one sprite, which templates and scripts both point at."""

import hashlib
import re
from functools import cache

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

_FRAME = re.compile(r"\A.*?<svg[^>]*>|</svg>", re.DOTALL)


@cache
def shapes() -> dict[str, str]:
    files = sorted((settings.ASSETS / "static" / "vendor" / "lucide").glob("*.svg"))
    return {file.stem: " ".join(_FRAME.sub("", file.read_text(encoding="utf-8")).split()) for file in files}


@cache
def _sprite() -> str:
    symbols = "".join(f'<symbol id="{name}" viewBox="0 0 24 24">{shape}</symbol>' for name, shape in shapes().items())
    return f'<svg xmlns="http://www.w3.org/2000/svg">{symbols}</svg>'


@cache
def sprite_url() -> str:
    return f"{reverse('icons')}?v={hashlib.sha256(_sprite().encode()).hexdigest()[:8]}"


@login_not_required
@require_safe
@cache_control(public=True, max_age=365 * 86_400, immutable=True)
def sprite(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_sprite(), content_type="image/svg+xml")
