from django.urls import include, path

urlpatterns = [
    path("", include("runs.debug.urls")),
    path("", include("runs.inbox.urls")),
    path("", include("runs.lists.urls")),
    path("", include("runs.starting.urls")),
    path("", include("runs.schedules.urls")),
    path("", include("runs.inspecting.urls")),
]
