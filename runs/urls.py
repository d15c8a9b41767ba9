from django.urls import include, path

from runs.pages.fixing import fix_with_chat
from runs.pages.telemetry import telemetry_card

urlpatterns = [
    path("", include("runs.pages.debug.urls")),
    path("", include("runs.pages.inbox.urls")),
    path("", include("runs.pages.review.urls")),
    path("", include("runs.pages.lists.urls")),
    path("", include("runs.pages.starting.urls")),
    path("", include("runs.pages.schedules.urls")),
    path("", include("runs.pages.triggers.urls")),
    path("", include("runs.pages.inspecting.urls")),
    path("runs/<uuid:run_id>/fix", fix_with_chat, name="run-fix"),
    path("settings/telemetry", telemetry_card, name="telemetry"),
]
