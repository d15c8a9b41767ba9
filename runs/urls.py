from django.urls import include, path

from runs.fixing import fix_with_chat

urlpatterns = [
    path("", include("runs.debug.urls")),
    path("", include("runs.inbox.urls")),
    path("", include("runs.lists.urls")),
    path("", include("runs.starting.urls")),
    path("", include("runs.schedules.urls")),
    path("", include("runs.inspecting.urls")),
    path("runs/<uuid:run_id>/fix", fix_with_chat, name="run-fix"),
]
