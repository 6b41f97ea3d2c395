"""What the client commands share: the connection, the two forms of output and the exit codes."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import IO, TYPE_CHECKING, Any, NoReturn
from urllib.parse import quote

import click

if TYPE_CHECKING:
    import httpx

Json = dict[str, Any]
Command = Callable[..., None]

REFUSED, UNAVAILABLE, JOB_FAILED, INTERRUPTED = 1, 3, 4, 130
EXIT_CODES = (
    "Exit codes: 0 done, 1 the service refused, 2 wrong usage, 3 the service is unreachable or "
    "busy, 4 the job failed or was cancelled."
)
_CONNECT_TIMEOUT_S, _REPLY_TIMEOUT_S = 5, 600


@dataclass(frozen=True)
class Client:
    http: "httpx.Client"
    as_json: bool

    def send(self, method: str, path: str, **arguments: Any) -> "httpx.Response":
        """The reply, if it is a success. Otherwise the command ends."""
        import httpx

        try:
            reply = self.http.request(method, path, **arguments)
        except httpx.RequestError as error:
            detail = f"No answer from {self._address} ({error}). Is `ppvcast serve` running?"
            self.fail(UNAVAILABLE, {"code": "unreachable", "detail": detail})
        if not reply.is_success:
            if reply.headers.get("content-type") != "application/problem+json":
                self._fail_as_stranger(reply)
            temporary = reply.is_server_error or reply.status_code == httpx.codes.TOO_MANY_REQUESTS
            self.fail(UNAVAILABLE if temporary else REFUSED, reply.json())
        return reply

    def ask(self, method: str, path: str, **arguments: Any) -> Json:
        reply = self.send(method, path, **arguments)
        if reply.headers.get("content-type") != "application/json":
            self._fail_as_stranger(reply)
        return dict(reply.json())

    def post(self, path: str, body: Json) -> Json:
        return self.ask("POST", path, **json_body(body))

    def every(self, path: str, filters: Json) -> list[Json]:
        """The items of all of a list's pages."""
        items, query = [], filters | {"limit": 1000}
        while True:
            page = self.ask("GET", path, params=query)
            items += page["items"]
            if page["next_cursor"] is None:
                return items
            query["cursor"] = page["next_cursor"]

    def save(self, file: IO[bytes] | None, path: str, query: Json) -> None:
        """Download to a file that opens when first touched, so that a refusal does not empty it."""
        if file:
            content = self.send("GET", path, params=query).content
            file.write(content)
            if file.name != "-":
                self.note(f"Wrote {file.name}")

    def show(self, reply: Json, lines: Iterable[str]) -> None:
        """Print the reply as it came, or the lines that sum it up and its warnings."""
        if self.as_json:
            click.echo(json.dumps(reply, indent=2))
        else:
            click.echo("\n".join(map(_printable, lines)))
            self.warn(reply.get("warnings", []))

    def note(self, line: str) -> None:
        """Tell a person something that the JSON output holds anyway."""
        if not self.as_json:
            click.echo(_printable(line))

    def warn(self, notices: Iterable[Json]) -> None:
        for notice in () if self.as_json else notices:
            click.echo(_printable(f"Warning: {notice['message']}"), err=True)

    def fail(self, exit_code: int, problem: Json) -> NoReturn:
        if self.as_json:
            click.echo(json.dumps(problem, indent=2))
        click.echo(_printable(f"Error: {problem['detail']}"), err=True)
        raise click.exceptions.Exit(exit_code)

    def _fail_as_stranger(self, reply: "httpx.Response") -> NoReturn:
        detail = f"{self._address} answered {reply.status_code}, but not as ppvcast. Check --url."
        self.fail(UNAVAILABLE, {"code": "unreachable", "detail": detail})

    @property
    def _address(self) -> str:
        return str(self.http.base_url.copy_with(userinfo=b""))


def site_path(site: str, *parts: str) -> str:
    return "/".join(["/sites", *(quote(part, safe="") for part in (site, *parts))])


def given(fields: Mapping[str, Any]) -> Json:
    """Without the options that were left out, so that the service's defaults apply."""
    return {name: value for name, value in fields.items() if value not in (None, (), {})}


def json_body(body: Json) -> Json:
    """Unlike httpx's encoder this one lets NaN through, for the service to refuse by name."""
    return {"content": json.dumps(given(body)), "headers": {"content-type": "application/json"}}


def _printable(line: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in line)


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def add(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add


def name_value_pairs(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> Json:
    """The callback of a repeated NAME=VALUE option. A value that is not JSON is text."""
    values: Json = {}
    for pair in pairs:
        name, _equals, text = pair.rpartition("=")
        if not name:
            raise click.BadParameter(f"write {pair!r} as NAME=VALUE")
        try:
            values[name] = json.loads(text)
        except ValueError:
            values[name] = text
    return values


def connected(command: Command) -> Command:
    """Add the options of the connection, and pass the command a `Client` first."""

    @options(
        click.option(
            "--url",
            envvar="PPVCAST_URL",
            default="http://127.0.0.1:8000",
            show_default=True,
            show_envvar=True,
            help="The service's address.",
        ),
        click.option(
            "--api-key", envvar="PPVCAST_API_KEY", show_envvar=True, help="If it needs one."
        ),
        click.option("--json", "as_json", is_flag=True, help="Print the reply or error as JSON."),
    )
    @wraps(command)
    def run(url: str, api_key: str | None, as_json: bool, **arguments: Any) -> None:
        import httpx

        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise click.UsageError("--api-key holds a character that no key has.")
        if not url.startswith(("http://", "https://")):
            raise click.UsageError("--url must start with http:// or https://.")
        headers = {"authorization": f"Bearer {key}"} if key else {}
        timeout = httpx.Timeout(_REPLY_TIMEOUT_S, connect=_CONNECT_TIMEOUT_S)
        try:
            with httpx.Client(base_url=url, headers=headers, timeout=timeout) as http:
                command(Client(http, as_json), **arguments)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise click.UsageError(f"An argument cannot be sent: {error}") from None

    return run
