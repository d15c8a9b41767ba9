from django.urls import path

from runs.pages.schedules import views

urlpatterns = [
    path("agents/<uuid:agent_id>/schedules", views.agent_schedules, name="agent-schedules"),
    path("schedules/<uuid:schedule_id>/edit", views.edit, name="schedule-edit"),
    path("schedules/<uuid:schedule_id>/pause", views.pause, name="schedule-pause"),
    path("schedules/<uuid:schedule_id>/delete", views.delete, name="schedule-delete"),
]
