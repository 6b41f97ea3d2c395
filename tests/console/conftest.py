import socket
import threading

import pytest
import uvicorn

from service.app import create_app
from tests.support.servers import eventually
from tests.support.visitor import Visitor


@pytest.fixture
def address(settings, database):
    """The service on a real socket, over `database`. No worker runs."""
    server = uvicorn.Server(uvicorn.Config(create_app(settings), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def visitor(browser, address):
    with browser.new_context() as context:
        context.set_default_timeout(20_000)
        visitor = Visitor(context.new_page(), address)
        yield visitor
    assert visitor.surprises == []
