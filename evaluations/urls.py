from django.urls import include, path

from evaluations.fixing import fix_with_chat
from evaluations.pages import cases, compare, evaluators, results, sets, starting
from evaluations.pages.from_run import from_run

_SET = [
    path("settings", sets.settings, name="evaluation-set-settings"),
    path("export", sets.export_set, name="evaluation-set-export"),
    path("delete", sets.delete, name="evaluation-set-delete"),
    path("run", starting.start, name="evaluation-start"),
    path("schedule", starting.schedule, name="evaluation-schedule"),
    path("cases/new", cases.edit, name="evaluation-case-new"),
    path("cases/<int:case_id>", cases.edit, name="evaluation-case"),
    path("cases/<int:case_id>/delete", cases.delete, name="evaluation-case-delete"),
    path("evaluators/new/<slug:kind>", evaluators.edit, name="evaluator-new"),
    path("evaluators/<slug:evaluator_id>", evaluators.edit, name="evaluator"),
    path("evaluators/<slug:evaluator_id>/delete", evaluators.delete, name="evaluator-delete"),
]
_RUN = [
    path("progress", results.progress, name="evaluation-progress"),
    path("matrix", results.matrix, name="evaluation-matrix"),
    path("rows/<int:at>", results.row_drawer, name="evaluation-row"),
    path("rows.<slug:kind>", results.export, name="evaluation-export"),
    path("fix", fix_with_chat, name="evaluation-fix"),
    path("pair-by-key", results.pair_by_suggested_key, name="evaluation-pair-by-key"),
    path("stop", results.stop, name="evaluation-stop"),
    path("resume", results.resume, name="evaluation-resume"),
    path("delete", results.delete, name="evaluation-delete"),
]

urlpatterns = [
    path("evaluations", sets.set_list, name="evaluations"),
    path("evaluations/compare", compare.compare, name="evaluation-compare"),
    path("evaluations/sets/<uuid:set_id>", sets.set_page, name="evaluation-set"),
    path("evaluations/sets/<uuid:set_id>/", include(_SET)),
    path("evaluations/runs/<uuid:evaluation_id>", results.evaluation_page, name="evaluation-run"),
    path("evaluations/runs/<uuid:evaluation_id>/", include(_RUN)),
    path("agents/<uuid:agent_id>/evaluations", sets.set_list, name="agent-evaluations"),
    path("agents/<uuid:agent_id>/evaluations/new", sets.new_set, name="evaluation-set-new"),
    path("agents/<uuid:agent_id>/evaluations/import", sets.import_set, name="evaluation-set-import"),
    path("runs/<uuid:run_id>/make-case", from_run, name="run-make-case"),
]
