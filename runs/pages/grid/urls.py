from django.urls import path

from runs.pages.grid import views

urlpatterns = [
    path("charts", views.charts, name="run-charts"),
    path("rows/<int:number>", views.row, name="run-row"),
    path("rows.<slug:kind>", views.download, name="run-rows-download"),
    path("rebuild", views.rebuild, name="run-rebuild"),
    path("discard", views.discard, name="run-discard-corrections"),
    path("ask-again", views.ask_again, name="run-ask-again"),
    path("rank", views.rank, name="run-rank"),
    path("teach", views.teach, name="run-teach"),
]
