import re

import pytest
from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.urls import include, path

from designer.errors import UserError
from designer.templatetags.components import STATUSES, status
from designer.web import csp, icons


def refuse(request):
    raise UserError("Choose a <b>smaller</b> file.")


def crash(request):
    raise RuntimeError("secret detail")


def save(request):
    messages.success(request, "Saved.")
    return HttpResponse()


urlpatterns = [path(view.__name__, view) for view in (refuse, crash, save)]
urlpatterns.append(path("", include("designer.project.urls")))
pytestmark = pytest.mark.urls(__name__)
HTMX = {"HX-Request": "true"}


def test_every_reply_has_the_policy(signed_in):
    missing = signed_in.get("/nowhere")
    assert "Nothing is here" in missing.text
    assert missing[csp.HEADER] == csp.POLICY
    assert "unsafe" not in csp.POLICY
    assert "style-src 'self';" in signed_in.get("/save")[csp.HEADER]


def test_a_user_error_is_a_page_or_a_toast(signed_in):
    assert "Choose a &lt;b&gt;smaller" in signed_in.get("/refuse").text
    fragment = signed_in.get("/refuse", headers=HTMX)
    assert (fragment.status_code, fragment["Content-Type"]) == (400, "text/plain; charset=utf-8")


def test_a_crash_shows_no_detail(signed_in):
    signed_in.raise_request_exception = False
    response = signed_in.get("/crash")
    assert "Something went wrong" in response.text
    assert "secret detail" not in response.text


def test_messages_reach_an_htmx_post_once(signed_in):
    assert "Saved." in signed_in.post("/save", headers=HTMX)["HX-Trigger"]
    assert "Saved." not in signed_in.get("/nowhere").text


@pytest.mark.parametrize("zone", ["Nowhere/Land", "../x", "Europe", ""])
def test_an_unknown_time_zone_is_ignored(signed_in, zone):
    signed_in.cookies["branchline_zone"] = zone
    assert signed_in.get("/save").status_code == 200


def test_help_text_and_statuses_stay_text():
    class Form(forms.Form):
        name = forms.CharField(help_text="<i>help</i>")

    assert "&lt;i&gt;help" in str(Form())
    assert "<i>" not in status("<i>", label="<i>")


def test_every_icon_that_is_named_is_vendored():
    sources = [*(settings.ASSETS / "templates").rglob("*.html"), *(settings.ASSETS / "static").rglob("*.js")]
    text = "".join(file.read_text(encoding="utf-8") for file in sources if "vendor" not in file.parts)
    named = {*re.findall(r'\bicon(?: |\()"([\w-]+)"', text), *(look.icon for look in STATUSES.values())}
    assert named - icons.shapes().keys() == set()
