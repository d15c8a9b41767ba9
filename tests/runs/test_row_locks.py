from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from runs.engine.settle import close
from runs.models import Run
from tests.support.agents import agent, question
from tests.support.engine import queue_agent

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no row locks."),
]


def test_a_child_settles_while_its_parent_is_locked_and_may_be_waiting_for_it(user):
    parent, child = (queue_agent(user, agent(question())) for _ in range(2))
    Run.objects.filter(pk=child.pk).update(parent=parent)

    def settle_the_child():
        try:
            with transaction.atomic():
                connection.cursor().execute("SET LOCAL lock_timeout = '2s'")
                close(Run.objects.select_for_update().get(pk=child.pk), Run.Status.COMPLETED)
        finally:
            connection.close()

    with transaction.atomic(), ThreadPoolExecutor() as threads:
        Run.objects.select_for_update().get(pk=parent.pk)
        threads.submit(settle_the_child).result()

    assert Run.objects.get(pk=child.pk).status == "completed"
