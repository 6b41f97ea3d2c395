"""The Celery broker. A message wakes a worker; the job itself is in the database."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, urlsplit

from service.settings import Settings, sqlite_url

if TYPE_CHECKING:
    from celery import Celery

TASK_NAME = "ppvcast.run_jobs"
# Without it, a frozen Redis holds a publisher for over half a minute.
_TIMEOUT_S = 2

log = logging.getLogger(__name__)


def celery_app(settings: Settings) -> "Celery":
    from celery import Celery  # A fifth of a second that the API need not wait for.

    if settings.broker_file:
        settings.broker_file.parent.mkdir(parents=True, exist_ok=True)
    url = _url(settings)
    timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _TIMEOUT_S)
    app = Celery("ppvcast", set_as_current=False, fixups=[])
    app.conf.update(
        # Unlike `broker_url`, these two outrank a stray CELERY_BROKER_URL in the environment.
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options={"max_retries": 0, **(timeouts if settings.broker_url else {})},
        task_default_queue=settings.queue,
        task_publish_retry=False,
        task_ignore_result=True,
        accept_content=["json"],
    )
    return app


def _url(settings: Settings) -> str:
    if settings.broker_file:
        return f"sqla+{sqlite_url(settings.broker_file)}"
    url = str(settings.broker_url)
    query = urlsplit(url).query
    if url.startswith("rediss://") and "ssl_cert_reqs" not in parse_qs(query):
        # Left to itself, Celery would accept any certificate.
        return f"{url.rstrip('?')}{'&' if query else '?'}ssl_cert_reqs=required"
    return url


class Broker:
    """The API's side. No request waits for it: workers also look in the database by themselves."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._publisher = ThreadPoolExecutor(1, "publisher")

    @cached_property
    def _app(self) -> "Celery":
        return celery_app(self._settings)

    def wake_worker(self, job_id: str) -> None:
        self._publisher.submit(self._publish, job_id)

    def _publish(self, job_id: str) -> None:
        try:
            self._app.send_task(TASK_NAME, [job_id], ignore_result=True)
        except Exception as error:  # Each transport has errors of its own.
            log.warning("The broker took no message", extra={"job_id": job_id, "error": str(error)})

    def answers(self) -> bool:
        try:
            # From the pool, since closing one to the embedded broker does not free it.
            with self._app.pool.acquire(block=True, timeout=_TIMEOUT_S) as connection:
                connection.default_channel.queue_declare(self._settings.queue, auto_delete=False)
        except Exception as error:
            log.warning("The broker is not answering", extra={"error": str(error)})
            return False
        return True

    def close(self) -> None:
        self._publisher.shutdown(cancel_futures=True)
