from django.urls import include, path

from runs.pages import spreadsheets
from runs.pages.inspecting import archive, cited, controls, follow_ups, learning, page, trace

urlpatterns = [
    path("documents/<uuid:file_id>/cited", cited.cited_document, name="cited-document"),
    path("runs/<uuid:run_id>", page.run_page, name="run"),
    path("runs/<uuid:run_id>/parts/<slug:name>", page.part, name="run-part"),
    path("runs/<uuid:run_id>/stop", controls.stop, name="run-stop"),
    path("runs/<uuid:run_id>/resume", controls.resume, name="run-resume"),
    path("runs/<uuid:run_id>/whole-job", controls.whole_job, name="run-whole-job"),
    path("runs/<uuid:run_id>/ask-learned", learning.ask_learned, name="run-ask-learned"),
    path("runs/<uuid:run_id>/turn-on-learning", learning.turn_on, name="run-turn-on-learning"),
    path("runs/<uuid:run_id>/follow-up", follow_ups.ask, name="run-follow-up"),
    path("runs/<uuid:run_id>/trace/outline", trace.outline, name="run-outline"),
    path("runs/<uuid:run_id>/trace/calls", trace.calls, name="run-calls"),
    path("runs/<uuid:run_id>/trace/detail", trace.detail, name="run-detail"),
    path("runs/<uuid:run_id>/steps/<str:step_id>", trace.step_detail, name="run-step"),
    path("runs/<uuid:run_id>/tables/<uuid:file_id>.xlsx", spreadsheets.table_as_excel, name="run-table-excel"),
    path("runs/<uuid:run_id>/everything.zip", archive.download, name="run-zip"),
    path("runs/<uuid:run_id>/batches/<slug:span>/", include("runs.pages.grid.urls")),
]
