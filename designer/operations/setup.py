"""Make the data folder ready, so that no command needs a set-up step first."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from designer.operations.databases import allow_shrinking

EXAMPLES_MARK = "examples-installed"
_LOCK_NUMBER = 0x6272616E6368


def check_reachable() -> None:
    if connection.vendor == "postgresql":
        import psycopg

        try:
            psycopg.connect(**connection.get_connection_params()).close()  # the pool would hide the cause
        except psycopg.Error as error:
            raise SystemExit(f"The database can't be reached. Check BRANCHLINE_DATABASE_URL. {error}") from None


@contextmanager
def _alone() -> Iterator[None]:
    """Several processes may start at once, and on PostgreSQL they may be on several machines."""
    if connection.vendor != "postgresql":
        with FileLock(settings.HOME / "setup.lock"):
            yield
        return
    check_reachable()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK_NUMBER])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_LOCK_NUMBER])
    connection.close()


def prepare() -> User:
    """Migrate the database if it needs it, and return the first user, as whom the command line acts."""
    with _alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            allow_shrinking()
        return User.objects.order_by("pk").first() or User.objects.create_superuser("admin")


def install_examples(user: User) -> None:
    """The one that a newcomer's first visit opens. Only the first time, so that once deleted it stays deleted."""
    from designer.examples import FIRST_EXAMPLE, examples

    done = settings.HOME / EXAMPLES_MARK
    with _alone():
        if not done.exists():
            examples()[FIRST_EXAMPLE].installed_for(user)
            done.touch()
