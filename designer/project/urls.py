from django.contrib.auth.decorators import login_not_required
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView

from designer.project import api, health
from designer.web import icons

handler404, handler500 = api.not_found, api.server_error

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("", include("designer.accounts.urls")),
    path("", include("designer.connections.urls")),
    path(f"{api.PREFIX}docs", api.reference, name="api-docs"),
    path(api.PREFIX, api.api_urls()),
    path("favicon.ico", login_not_required(RedirectView.as_view(url=static("logo.svg")))),
    path("icons.svg", icons.sprite, name="icons"),
    path("", include("designer.urls")),
    path("", include("runs.urls")),
    path("", include("evaluations.urls")),
]
