"""Commands that connect Gerede to other programs: LLM agents, and the shell."""

import click

from gerede.errors import SetupError
from gerede_node.cli.options import option, space_option, token_option, url_option


@click.command()
@option("--as", "source", metavar="NAME", help="The agent that it speaks for.  [the token's name]")
@option("--group", default="das_man", help="The group that it listens and announces to.")
@url_option
@token_option
@space_option
def mcp(
    source: str | None, group: str, url: str | None, token: str | None, space: str | None
) -> None:
    """Serve the Model Context Protocol on stdio, as one agent.

    \b
    Examples:
      gerede mcp --as scout
      gerede mcp --url https://n1.internal:7610 --token "$TOKEN"
    """
    import asyncio
    from importlib.util import find_spec

    if not (source or token):
        raise click.UsageError("name the agent, with --as NAME or a token")
    if find_spec("mcp") is None:
        raise SetupError("this needs the MCP SDK: install Gerede with its extra, as gerede[mcp]")
    from gerede_node.mcp.stdio import serve

    asyncio.run(serve(url, token, space, source, group))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes these commands in a shell.

    \b
    Examples:
      eval "$(gerede completion bash)"
      gerede completion fish > ~/.config/fish/completions/gerede.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "gerede", "_GEREDE_COMPLETE", f"{shell}_source")
