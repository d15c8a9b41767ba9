import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "designer.project.settings")
pages = get_asgi_application()

# These need the apps loaded.
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from channels.sessions import SessionMiddlewareStack  # noqa: E402
from django.urls import re_path  # noqa: E402
from django.utils.module_loading import import_string  # noqa: E402

from designer.accounts.sockets import SocketSignInMiddleware, refuse  # noqa: E402
from designer.web.transfers import UploadLimitMiddleware  # noqa: E402

sockets = URLRouter([*import_string("runs.routing.websocket_urlpatterns"), re_path("", refuse)])  # type: ignore[arg-type]

http = import_string("runs.mcp.endpoint.McpMiddleware")(UploadLimitMiddleware(pages))

application = ProtocolTypeRouter({"http": http, "websocket": SessionMiddlewareStack(SocketSignInMiddleware(sockets))})
