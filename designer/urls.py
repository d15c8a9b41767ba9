from django.urls import include, path

urlpatterns = [
    path("", include("designer.editor.urls")),
    path("", include("designer.chat.urls")),
    path("", include("designer.examples.urls")),
    path("", include("designer.files.urls")),
    path("", include("designer.credentials.urls")),
]
