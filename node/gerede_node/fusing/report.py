"""The report: one HTML page that loads nothing and runs no script."""

from importlib.resources import files
from itertools import count

from jinja2 import Environment, StrictUndefined

from gerede_node.cli.output import plain, safe
from gerede_node.fusing.results import Results

_BINS = 10
_MAX_SOURCES = 200
_MAX_DOUBTS = 25


def page(results: Results, title: str) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "plain": lambda it: safe(plain(it)),
        "percent": "{:.1%}".format,
        "many": "{:,}".format,
    }
    package, doubts = files("gerede_node"), results.open
    bins = [0] * _BINS
    for answer in () if results.are_numbers else doubts:
        bins[min(int(answer["probability"] * _BINS), _BINS - 1)] += 1
    return environment.from_string((package / "fusing/report.html").read_text("utf-8")).render(
        title=title,
        theme=(package / "console/static/styles/theme.css").read_text("utf-8"),
        results=results,
        sources=results.sources[:_MAX_SOURCES],
        doubts=doubts[:_MAX_DOUBTS],
        open=len(doubts),
        bins=bins,
        top=_round_above(max(bins)),
    )


def _round_above(height: int) -> int:
    """The top of an axis of four round steps."""
    tops = (4 * step * 10**power for power in count() for step in (1, 2, 3, 4, 5))
    return int(next(top for top in tops if top >= height))
