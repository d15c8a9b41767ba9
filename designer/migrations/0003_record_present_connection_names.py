from typing import Any

from django.db import migrations


def record_names(apps: Any, _: Any) -> None:
    for connection in apps.get_model("designer", "Connection").objects.all():
        connection.names.create(name=connection.name)
        for model in connection.offered.all():
            apps.get_model("designer", "ModelName").objects.create(name=model.name, connection=connection, model=model)


class Migration(migrations.Migration):
    dependencies = [("designer", "0002_remember_connection_names")]
    operations = [migrations.RunPython(record_names, migrations.RunPython.noop)]
