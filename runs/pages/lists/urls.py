from django.urls import path
from django.views.generic import RedirectView

from runs.pages.lists import agents, runs

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="agents")),
    path("agents", agents.agent_list, name="agents"),
    path("agents/<uuid:agent_id>/archive", agents.archive, name="agent-archive"),
    path("agents/<uuid:agent_id>/runs", runs.run_list, name="agent-runs"),
    path("agents/<uuid:agent_id>/runs/recent", runs.recent_runs, name="recent-runs"),
    path("runs", runs.run_list, name="runs"),
    path("runs/progress", runs.progress, name="runs-progress"),
    path("runs/<uuid:run_id>/delete", runs.delete, name="run-delete"),
]
