from django.urls import include, path

urlpatterns = [
    path("", include("designer.urls")),
    path("", include("runs.urls")),
    path("", include("evaluations.urls")),
]
