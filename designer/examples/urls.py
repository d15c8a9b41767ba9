from django.urls import path

from designer.examples import views

urlpatterns = [
    path("examples", views.gallery, name="examples"),
    path("agents/new/example", views.from_example, name="agent-from-example"),
]
