from django.urls import path

from runs.pages.triggers import editing, views
from runs.triggers import webhooks

urlpatterns = [
    path("hooks/<str:secret>", webhooks.receive, name="hook"),
    path("agents/<uuid:agent_id>/triggers/<slug:kind>", editing.new, name="trigger-new"),
    path("triggers/<uuid:trigger_id>/edit", editing.edit, name="trigger-edit"),
    path("triggers/<uuid:trigger_id>/history", views.trigger_history, name="trigger-history"),
    path("triggers/<uuid:trigger_id>/pause", views.pause, name="trigger-pause"),
    path("triggers/<uuid:trigger_id>/rotate", views.rotate, name="trigger-rotate"),
    path("triggers/<uuid:trigger_id>/retry", views.retry, name="trigger-retry"),
    path("triggers/<uuid:trigger_id>/test", views.send_test, name="trigger-test"),
    path("triggers/<uuid:trigger_id>/delete", views.delete, name="trigger-delete"),
    path("schedules/<uuid:schedule_id>/history", views.schedule_history, name="schedule-history"),
]
