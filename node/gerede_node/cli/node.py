"""The commands that run a node and hand out its credentials."""

import os
import re
import time
from pathlib import Path
from typing import Any

import click

from gerede.errors import SetupError
from gerede_node.cli.options import model_option, option
from gerede_node.config import (
    DEFAULT_API,
    DEFAULT_GOSSIP,
    MIB_PER_HOUR,
    REQUESTS_PER_MINUTE,
    Address,
    Config,
)
from gerede_node.keys import keep_secret, new_secret, read_secrets

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_FILE = click.Path(dir_okay=False, path_type=Path)
_RATE = click.IntRange(1, 10**12)


class _AddressType(click.ParamType[Address]):
    name = "host:port"

    def convert(self, value: Any, param: Any, ctx: Any) -> Address:
        try:
            return value if isinstance(value, Address) else Address.parse(value)
        except SetupError as error:
            self.fail(str(error))

    def split_envvar_value(self, value: str) -> list[str]:
        return value.replace(",", " ").split()


_ADDRESS = _AddressType()
_cluster = option("--cluster", default="gerede", help="The cluster's name.")
_secret_file = option("--secret-file", type=_FILE, help="Holds the secret; or set GEREDE_SECRET.")


def _secrets(file: Path | None) -> list[str]:
    if file is None:
        return read_secrets(os.environ.get("GEREDE_SECRET", ""))
    try:
        if file.stat().st_mode & 0o007:
            raise SetupError(f"{file} is open to every user; run: chmod 600 {file}")
        secrets = read_secrets(file.read_text())
    except (OSError, UnicodeError) as error:
        raise SetupError(f"cannot read the secret: {error}") from None
    if not secrets:
        raise SetupError(f"{file} holds no secret")
    return secrets


@click.command()
@option("--name", default="n1", help="This node's name, unique in its cluster.")
@option("--data", type=click.Path(path_type=Path), help="Data directory.  [gerede-data/NAME]")
@option("--api", type=_ADDRESS, default=str(DEFAULT_API), help="Where the API listens.")
@option("--gossip", type=_ADDRESS, help=f"Where gossip listens.  [{DEFAULT_GOSSIP}]")
@option("--join", type=_ADDRESS, multiple=True, help="Another node's gossip address; repeatable.")
@option("--advertise", type=_ADDRESS, help="The gossip address that peers should dial.")
@option("--advertise-api", metavar="URL", help="The API's address, as clients should use it.")
@_cluster
@_secret_file
@option(
    "--auth",
    type=click.Choice(["required", "off"]),
    help="Whether callers need a token.  [off on loopback, required elsewhere]",
)
@option("--allow-host", multiple=True, help="A host name to answer to without tokens; repeatable.")
@option("--tls-cert", type=_FILE, help="Serve HTTPS with this certificate chain (PEM).")
@option("--tls-key", type=_FILE, help="The certificate's key, if it has a file of its own.")
@option("--requests-per-minute", type=_RATE, default=REQUESTS_PER_MINUTE, help="For each token.")
@option("--mib-per-hour", type=_RATE, default=MIB_PER_HOUR, help="Of writes, for each token.")
@model_option
@option("--allow-faults", is_flag=True, help="Let an admin inject partitions and other faults.")
@option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
def node(
    data: Path | None,
    secret_file: Path | None,
    allow_host: tuple[str, ...],
    log_level: str,
    **options: Any,
) -> None:
    """Run one node. With no options it runs alone.

    \b
    Examples:
      gerede node
      gerede node --name n2 --gossip 0.0.0.0:7710 --join n1.internal:7710 --secret-file secret
    """
    from gerede_node import daemon, logs

    data = data or Path("gerede-data") / options["name"]
    config = Config(data=data, secrets=_secrets(secret_file), allow_hosts=allow_host, **options)
    logs.configure(log_level)
    daemon.run(config)


@click.command()
@option("--out", type=_FILE, help="Write it to this private file, unless that exists already.")
def keygen(out: Path | None) -> None:
    """Make a new cluster secret.

    \b
    Examples:
      export GEREDE_SECRET=$(gerede keygen)
      gerede keygen --out secret
    """
    if out is None:
        click.echo(new_secret())
        return
    try:
        keep_secret(out)
    except OSError as error:
        raise SetupError(f"cannot write the secret: {error}") from None


@click.command()
@click.argument("name")
@option(
    "--role", type=click.Choice(["monitor", "reader", "agent", "judge", "admin"]), default="agent"
)
@option("--expires", default="30d", help="A number and one of s, m, h, d.")
@option(
    "--space",
    metavar="NAME",
    help="The one space that it is for.  [default; all for an admin or a monitor]",
)
@_cluster
@_secret_file
def token(
    name: str, role: str, expires: str, space: str | None, cluster: str, secret_file: Path | None
) -> None:
    """Print a token for NAME, signed with the cluster secret.

    \b
    Examples:
      gerede token scout
      gerede token grader --role judge --expires 12h
      gerede token lead --role admin --space red
    """
    from gerede.records.roles import SPACE_NAME, SPACE_RULE, Caller, Role
    from gerede.records.values import normal_name
    from gerede_node.tokens import issue

    span = re.fullmatch(r"([0-9]{1,9})([smhd])", expires)
    if not span:
        raise click.BadParameter("give a number and a unit, such as 30d", param_hint="--expires")
    try:
        name = normal_name(name)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="NAME") from None
    if space is not None and not re.fullmatch(SPACE_NAME, space):
        raise click.BadParameter(SPACE_RULE, param_hint="--space")
    if not (secrets := _secrets(secret_file)):
        raise SetupError("a token needs the cluster secret: set GEREDE_SECRET or --secret-file")
    now_ms = time.time_ns() // 1_000_000
    expires_ms = now_ms + 1000 * int(span[1]) * _UNITS_S[span[2]]
    click.echo(issue(secrets, cluster, Caller(name, Role[role.upper()], now_ms, expires_ms, space)))
