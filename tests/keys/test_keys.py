import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from service.app import create_app
from service.cli.main import main
from tests.support.servers import eventually


def keys(settings, *arguments):
    result = CliRunner().invoke(main, ["keys", *arguments], env=settings.environment())
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def test_a_key_works_at_once_and_until_it_is_revoked(client, settings):
    def status(**headers):
        return client.get("/sites", headers=headers).status_code

    assert status() == 200
    secret = keys(settings, "create", "planning", "--site", "north", "--site", "south")
    assert status(authorization=f"Bearer {secret}") == 200
    assert status() == status(authorization=f"Bearer {secret}x") == 401
    key_id, *described = keys(settings, "list").split()
    assert described == ["active", "predict", "north,south", "planning"]

    keys(settings, "revoke", key_id)
    eventually(lambda: status(authorization=f"Bearer {secret}") == 401)
    assert status() == 401
    assert client.get("/health/live").status_code == client.get("/docs").status_code == 200


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_the_key_itself_is_not_stored(settings):
    secret = keys(settings, "create", "planning")
    stored = b"".join(file.read_bytes() for file in settings.data_dir.iterdir())
    assert b"planning" in stored
    assert secret.encode() not in stored


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_beyond_loopback_a_key_is_needed_before_any_exists(settings, database):
    with TestClient(create_app(settings, exposed=True), base_url="http://localhost") as client:
        reply = client.get("/sites")
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_without_keys_other_hosts_and_pages_are_refused(client):
    cases = [
        ({"host": "127.0.0.1:8000", "origin": "http://127.0.0.1:8000"}, None),
        ({"host": "[::1]:8000"}, None),
        ({"host": "rebound.example"}, "foreign_host"),
        ({"host": "localhost.example:8000"}, "foreign_host"),
        ({"host": "[oops"}, "foreign_host"),
        ({"origin": "http://page.example"}, "foreign_origin"),
        ({"origin": "http://localhost:3000"}, "foreign_origin"),
        ({"origin": "null"}, "foreign_origin"),
        ({"x-forwarded-for": "192.0.2.7"}, "forwarded_without_key"),
        ({"forwarded": "for=192.0.2.7"}, "forwarded_without_key"),
        ({"via": "1.1 proxy"}, "forwarded_without_key"),
    ]
    for headers, code in cases:
        assert client.get("/sites", headers=headers).json().get("code") == code, headers
