from django.urls import path

from designer.editor import editing, history, pages, transfer
from designer.editor.panel import requests
from designer.editor.panel.views import panel

urlpatterns = [
    path("agents/new", transfer.new_agent, name="agent-new"),
    path("agents/import", transfer.import_agent, name="agent-upload"),
    path("agents/<uuid:agent_id>", pages.agent_page, name="agent"),
    path("agents/<uuid:agent_id>/export", transfer.export_agent, name="agent-export"),
    path("agents/<uuid:agent_id>/duplicate", transfer.duplicate, name="agent-duplicate"),
    path("agents/<uuid:agent_id>/history", history.history, name="agent-history"),
    path("agents/<uuid:agent_id>/history/<int:revision_id>/restore", history.restore, name="agent-restore"),
    path("agents/<uuid:agent_id>/edit", editing.editor, name="agent-edit"),
    path("agents/<uuid:agent_id>/edit/draft", editing.draft, name="agent-draft"),
    path("agents/<uuid:agent_id>/edit/reconcile", editing.reconcile, name="agent-reconcile"),
    path("agents/<uuid:agent_id>/edit/rename", editing.renamed, name="agent-rename"),
    path("agents/<uuid:agent_id>/edit/samples", editing.attach_samples, name="agent-samples"),
    path("agents/<uuid:agent_id>/edit/panel", panel, name="agent-panel"),
    path("agents/<uuid:agent_id>/edit/request", requests.preview, name="agent-request"),
    path("agents/<uuid:agent_id>/edit/curl", requests.from_curl, name="agent-curl"),
]
