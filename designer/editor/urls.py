from django.urls import path

from designer.editor import pages

urlpatterns = [
    path("agents/<uuid:agent_id>", pages.agent_page, name="agent"),
]
