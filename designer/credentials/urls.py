from django.urls import path

from designer.credentials import views

urlpatterns = [
    path("credentials", views.overview, name="credentials"),
    path("credentials/new", views.add, name="credential-add"),
    path("credentials/<int:pk>", views.edit, name="credential-edit"),
    path("credentials/<int:pk>/remove", views.remove, name="credential-remove"),
]
