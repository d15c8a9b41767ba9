from django.urls import path

from runs.pages.debug import formulas, views

urlpatterns = [
    path("agents/<uuid:agent_id>/debug", views.dock, name="agent-debug"),
    path("agents/<uuid:agent_id>/debug/state", views.state, name="debug-state"),
    path("agents/<uuid:agent_id>/debug/formula", formulas.try_formula, name="debug-formula"),
    path("agents/<uuid:agent_id>/debug/step", views.last_run_of_step, name="debug-step"),
    path("agents/<uuid:agent_id>/debug/<uuid:run_id>/again", views.run_again_from, name="debug-again"),
]
