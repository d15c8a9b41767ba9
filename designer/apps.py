from django.apps import AppConfig
from django.db.models.signals import pre_migrate


class DesignerConfig(AppConfig):
    name = "designer"

    def ready(self) -> None:
        from designer.operations.databases import copy_before_migrating

        pre_migrate.connect(copy_before_migrating, sender=self)
