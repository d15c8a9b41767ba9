"""Make the data folder ready, so that no command needs a set-up step first."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock


def prepare() -> User:
    """Migrate the database if it needs it, and return the first user, as whom the command line acts."""
    with FileLock(settings.HOME / "setup.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        return User.objects.order_by("pk").first() or User.objects.create_superuser("admin")


def install_examples(user: User) -> None:
    """Only the first time, so that an example which was deleted stays deleted."""
    from designer.examples import examples

    done = settings.HOME / "examples-installed"
    with FileLock(settings.HOME / "setup.lock"):
        if not done.exists():
            for example in reversed(examples().values()):  # lists show the newest first
                example.installed_for(user)
            done.touch()
