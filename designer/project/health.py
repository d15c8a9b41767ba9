from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from designer.models import Worker


@login_not_required
@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        database, worker = True, Worker.objects.live().exists()
    except Error:
        database = worker = False
    return JsonResponse({"database": database, "worker": worker}, status=200 if worker else 503)
