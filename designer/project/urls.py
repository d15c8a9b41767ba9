from django.urls import include, path

from designer.project import icons

urlpatterns = [
    path("icons.svg", icons.sprite, name="icons"),
    path("", include("designer.urls")),
    path("", include("runs.urls")),
    path("", include("evaluations.urls")),
]
