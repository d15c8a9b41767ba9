from django.urls import include, path

urlpatterns = [
    path("", include("designer.files.urls")),
]
