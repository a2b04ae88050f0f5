"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def option(name: str, *declarations: str, **settings: Any) -> Callable[[F], F]:
    """An option that is also a `GEREDE_*` variable."""
    variable = "GEREDE_" + name.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(name, *declarations, envvar=variable, show_default=True, **settings)


json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")


def with_client(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `--url` and `--token`, and passes the command a `client`."""

    @option("--url", metavar="URL", help="Nodes to use, with commas.  [http://127.0.0.1:7610]")
    @option("--token", help="A token from `gerede token`.")
    @wraps(command)
    def connect(url: str | None, token: str | None, **arguments: Any) -> Any:
        from gerede import Client

        # At a terminal, a node that is down is better reported than waited for.
        with Client(url, token=token, patience=0) as client:
            return command(client=client, **arguments)

    return connect


def client_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `--url`, `--token` and `--json`, and passes the command `client` and `as_json`."""
    return json_option(with_client(command))
