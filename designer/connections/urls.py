from django.urls import path

from designer.connections import mcp_views, views

urlpatterns = [
    path("settings", views.overview, name="settings"),
    path("settings/test", views.try_model, name="model-test"),
    path("settings/offered", views.list_models, name="model-list"),
    path("settings/connections/new", views.add_connection, name="connection-add"),
    path("settings/connections/<int:pk>", views.edit_connection, name="connection-edit"),
    path("settings/connections/<int:pk>/remove", views.remove_connection, name="connection-remove"),
    path("settings/connections/<int:pk>/models/new", views.add_model, name="model-add"),
    path("settings/models/<int:pk>", views.edit_model, name="model-edit"),
    path("settings/models/<int:pk>/default", views.make_default, name="model-default"),
    path("settings/models/<int:pk>/remove", views.remove_model, name="model-remove"),
    path("settings/mcp/new", mcp_views.edit_server, name="mcp-server-add"),
    path("settings/mcp/tools", mcp_views.show_tools, name="mcp-server-tools"),
    path("settings/mcp/<int:pk>", mcp_views.edit_server, name="mcp-server-edit"),
    path("settings/mcp/<int:pk>/remove", mcp_views.remove_server, name="mcp-server-remove"),
]
