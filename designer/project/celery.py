"""The queue only wakes a worker: what to do, and what was done, is in the database."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "designer.project.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("branchline")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
