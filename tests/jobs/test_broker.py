import gc
import subprocess
from contextlib import closing

import pytest

from service.jobs.broker import Broker
from service.settings import Settings
from tests.support.servers import free_port, listening


def test_asking_often_does_not_use_up_the_embedded_brokers_connections(tmp_path):
    broker = Broker(Settings(data_dir=tmp_path))
    # The collector would hide a leak, but in a quiet process it may not run for hours.
    gc.disable()
    try:
        assert all(broker.answers() for _ in range(40))
    finally:
        gc.enable()
        broker.close()


@pytest.mark.servers
def test_the_answer_follows_redis_down_and_up_again():
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with closing(Broker(Settings(broker_url=f"redis://127.0.0.1:{port}/0"))) as broker:
        for _ in range(2):
            assert not any(broker.answers() for _ in range(15))
            with listening(command, port, stdout=subprocess.DEVNULL):
                assert all(broker.answers() for _ in range(15))
