from django.contrib.auth.decorators import login_not_required
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView

from designer.project import health, icons
from designer.project.api import api_urls

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("", include("designer.accounts.urls")),
    path("", include("designer.connections.urls")),
    path("api/v1/", api_urls()),
    path("favicon.ico", login_not_required(RedirectView.as_view(url=static("logo.svg")))),
    path("icons.svg", icons.sprite, name="icons"),
    path("", include("designer.urls")),
    path("", include("runs.urls")),
    path("", include("evaluations.urls")),
]
