from django.urls import include, path

urlpatterns = [
    path("", include("runs.lists.urls")),
    path("", include("runs.starting.urls")),
]
