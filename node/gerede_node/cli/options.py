"""Options that several commands share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gerede_node.cli.output import print_json, safe

if TYPE_CHECKING:
    from gerede import Client
    from gerede.replies import Loop, Passage, Scores

F = TypeVar("F", bound=Callable[..., Any])
Command = Callable[..., Any]


def option(name: str, *declarations: str, **settings: Any) -> Callable[[F], F]:
    """An option that is also a `GEREDE_*` variable."""
    variable = "GEREDE_" + name.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(name, *declarations, envvar=variable, show_default=True, **settings)


_NAMED = 20

url_option = option("--url", metavar="URL", help="Nodes, with commas.  [http://127.0.0.1:7610]")
token_option = option("--token", help="A token from `gerede token`.")
space_option = option("--space", metavar="NAME", help="The space.  [the token's, or default]")
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
topic_option = option("--topic", help="What kind of question it is.")
model_option = option(
    "--model",
    metavar="NAME",
    help="Recall by meaning too, with this model: a folder or a Hub name.",
)
as_of_option = option("--as-of", metavar="TIME", help="Answer as at this time (RFC 3339).")


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 86_400:
        raise ValueError("give more than 0 seconds, and at most a day")
    return float(text)


def _connect(url: str | None, token: str | None, **settings: Any) -> "Client":
    from gerede import Client

    # At a terminal, a node that is down is better reported than waited for.
    return Client(url, token=token, patience=0, **settings)


def with_client(command: Command) -> Command:
    """Adds `--url`, `--token`, `--space` and `--timeout`, and passes the command a `client`."""

    @url_option
    @token_option
    @space_option
    @option(
        "--timeout",
        type=_seconds,
        metavar="SECONDS",
        default=30,
        help="How long an answer may take.",
    )
    @wraps(command)
    def connect(url: str, token: str, space: str, timeout: float, **arguments: Any) -> Any:
        with _connect(url, token, space=space, timeout=timeout) as client:
            return command(client=client, **arguments)

    return connect


def client_options(command: Command) -> Command:
    """As `with_client`, and adds `--json`, which the command gets as `as_json`."""
    return json_option(with_client(command))


def with_agent(command: Command) -> Command:
    """As `with_client`, for a client that acts `--as` someone."""

    @option("--as", "source", metavar="NAME", help="Who acts.  [the token's name, or your login]")
    @option(
        "--copies", type=click.IntRange(1), default=1, help="Wait until this many nodes have it."
    )
    @url_option
    @token_option
    @space_option
    @wraps(command)
    def connect(
        source: str | None, copies: int, url: str, token: str, space: str, **arguments: Any
    ) -> Any:
        if source is None and not token:
            source = _login()
        with _connect(url, token, space=space, source=source, copies=copies) as client:
            return command(client=client, **arguments)

    return connect


def writes_record(command: Callable[..., str]) -> Command:
    """For a command that passes `note`, `at` and `key` on to a write. Prints the id it returns."""

    @option("--note", help="Free text, such as a reason.")
    @option("--at", metavar="TIME", help="When it happened (RFC 3339).  [now]")
    @option("--key", help="Writes with the same key and source count once.")
    @with_agent
    @json_option
    @wraps(command)
    def write(as_json: bool, **arguments: Any) -> None:
        id = command(**arguments)
        told = {name: it for name, it in getattr(id, "__dict__", {}).items() if it is not None}
        if as_json:
            print_json({"ids": [str(id)]} | told)
        else:
            click.echo(id)
            # Standard output stays the bare id, for scripts.
            for line in _tell(**told):
                click.echo(safe(line), err=True)

    return write


def _tell(
    scores: "Scores | None" = None,
    claim: str = "",
    similar: Sequence["Passage"] = (),
    alarms: Sequence[str] = (),
    loop: "Loop | None" = None,
) -> Iterator[str]:
    for alarm in alarms:
        yield f"alarm: {alarm} ({loop})" if alarm == "looping" else f"alarm: {alarm}"
    if claim:
        yield f"Its claim is {claim}."
    for it in similar:
        yield f"Close to {it.name} ({it.standing}): {it.text}"
    if scores:
        yield from _tell_scores(scores)


def _tell_scores(scores: "Scores") -> Iterator[str]:
    sides = {"right": scores.right, "wrong": scores.wrong}
    sides["neither"] = [source for source, score in scores.scores.items() if score == 0.5]
    for side, sources in sides.items():
        if sources:
            more = len(sources) - _NAMED
            yield f"{side}: {', '.join(sources[:_NAMED])}" + f" and {more:,} more" * (more > 0)
    if not scores.scores:
        yield f"Nobody is scored: no side was taken before {scores.resolver} resolved it."
    if scores.unmatched:
        yield (
            "The truth matches no candidate. If one of them means the same, say so with"
            " `gerede alias`, and the scores follow."
        )


def _login() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise click.UsageError("say who acts, with --as NAME") from None


def literal(text: str) -> Any:
    """The JSON value that `text` spells, or else the text. 1.10 and 007 stay text."""
    import msgspec

    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return text
    return text if type(value) in (int, float) and str(value) != text else value


def number(text: str) -> float:
    with suppress(ValueError):
        return int(text)
    try:
        return float(text)
    except ValueError:
        raise click.UsageError(f"{text!r} is not a number") from None


def assignments(words: tuple[str, ...]) -> dict[str, str]:
    """Arguments of the form NAME=VALUE."""
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name in pairs:
            raise click.UsageError(
                f"{word!r} {'repeats a name' if equals else 'is not NAME=VALUE'}"
            )
        pairs[name] = value
    return pairs
