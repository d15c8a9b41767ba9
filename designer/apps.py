from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import pre_migrate


class DesignerConfig(AppConfig):
    name = "designer"

    def ready(self) -> None:
        from designer.operations.databases import copy_before_migrating
        from designer.operations.write_queue import queue_writes

        connection_created.connect(queue_writes)
        pre_migrate.connect(copy_before_migrating, sender=self)
