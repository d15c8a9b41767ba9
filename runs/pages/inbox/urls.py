from django.urls import path

from runs.pages.inbox import views

urlpatterns = [
    path("inbox", views.inbox, name="inbox"),
    path("inbox/count", views.inbox_count, name="inbox-count"),
    path("runs/<uuid:run_id>/question", views.question, name="run-question"),
]
