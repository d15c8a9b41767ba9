from django.urls import path

from runs.pages.review import views

urlpatterns = [
    path("runs/<uuid:run_id>/review", views.review, name="run-review"),
    path("runs/<uuid:run_id>/review/earlier", views.earlier_review, name="run-review-earlier"),
]
