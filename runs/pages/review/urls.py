from django.urls import path

from runs.pages.review import views

urlpatterns = [path("runs/<uuid:run_id>/review", views.review, name="run-review")]
