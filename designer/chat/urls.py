from django.urls import path

from designer.chat import starting, views

urlpatterns = [
    path("agents/new/described", starting.from_description, name="agent-describe"),
    path("agents/<uuid:agent_id>/chat", views.conversation, name="chat"),
    path("agents/<uuid:agent_id>/chat/stop", views.stop, name="chat-stop"),
    path("agents/<uuid:agent_id>/chat/clear", views.clear, name="chat-clear"),
    path("agents/<uuid:agent_id>/chat/decide", views.decide, name="chat-decide"),
    path("agents/<uuid:agent_id>/chat/stream", views.stream, name="chat-stream"),
]
