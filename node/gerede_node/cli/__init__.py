"""The `gerede` command. A subcommand's module is imported only when it is needed."""

from importlib import import_module
from typing import Any

import click

from gerede.errors import GeredeError, RequestError, Unreachable
from gerede_node.cli.output import safe

# By section of the help, then by module.
_SECTIONS = {
    "Run": {"demo": "demo", "dev": "dev", "node": "node keygen token", "simulate": "simulate"},
    "Cluster": {"cluster": "status verify partition heal fault remove"},
    "Memory": {"memory": "remember recall"},
    "Claims": {"claims": "say resolve claim claims"},
    "Trust": {"agents": "score profile trust mute revoke whoami"},
    "Runs": {"runs": "journal runs"},
    "Cases": {"cases": "define set settle alias suggestions close reopen case cases"},
    "Learning": {"learning": "learn review sources evaluate"},
    "Knowledge": {"facts": "listen announce absorb inbox wait knows fact facts lineage"},
    "Records": {"records": "watch search records retract policy"},
    "Spaces": {"spaces": "spaces erase"},
    "Files": {"fuse": "fuse", "transfer": "import export", "backup": "backup"},
    "Connect": {"connect": "mcp completion"},
}
_MODULES = {
    name: module
    for section in _SECTIONS.values()
    for module, names in section.items()
    for name in names.split()
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _MODULES else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help" and not ctx.resilient_parsing:
            if len(args) == 1:
                click.echo(ctx.get_help())
                ctx.exit()
            args = [args[1], "--help"]
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            from difflib import get_close_matches

            hints = "".join(
                f" Did you mean {it!r}?" for it in get_close_matches(args[0], _MODULES, 1)
            )
            ctx.fail(f"No such command {args[0]!r}.{hints}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            names = " ".join(section.values()).split()
            with formatter.section(title):
                formatter.write_dl([(f"{it:12}", _load(it).get_short_help_str(64)) for it in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GeredeError as error:
            click.echo(f"Error: {safe(str(error))}", err=True)
            ctx.exit(_exit_code(error))


def _load(name: str) -> click.Command:
    module = import_module(f"{__name__}.{_MODULES[name]}")
    # A name that Python has taken, such as `import`, has an underscore after it.
    command: click.Command = getattr(module, f"{name}_", None) or getattr(module, name)
    return command


def _exit_code(error: GeredeError) -> int:
    return 3 if isinstance(error, Unreachable) else 4 if isinstance(error, RequestError) else 1


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gerede")
def main() -> None:
    """A shared memory for teams of agents: who said what, how far to trust it, and who knows.

    \b
    Examples:
      gerede demo
      gerede dev
      gerede remember "The disk of db-2 is full" --as scout
      gerede recall "Why is the database down?"

    Exits with 1 for a no or a failure, 2 for wrong usage, 3 if no node answers, and 4 if the
    request is refused.
    """
