from django.urls import path

from runs.pages.starting import views

urlpatterns = [
    path("agents/<uuid:agent_id>/run", views.run_form, name="run-form"),
    path("agents/<uuid:agent_id>/run/inputs/<str:name>", views.input_field, name="run-form-input"),
    path("runs/<uuid:run_id>/again", views.run_again, name="run-again"),
]
