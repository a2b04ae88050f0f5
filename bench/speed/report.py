"""Results as Markdown and as a chart."""

from html import escape

from bench.speed.races import Race


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(result):
    if isinstance(result, Race):
        cells = [
            f"{figure(result.ours)}{result.unit}",
            f"{result.peer}: {figure(result.theirs)}{result.unit}",
            f"{result.ratio:.2f}x",
            f"{result.target:g}x",
            "yes" if result.ratio >= result.target else "**no**",
        ]
    else:
        met = "yes" if result.measured <= result.at_most else "**no**"
        limit = f"at most {result.at_most:,}"
        cells = [f"{figure(result.measured)}{result.unit}", "", "", limit, met]
    return "| " + " | ".join([result.work, *cells]) + " |"


HEADER = "| Work | Gerede | Beside | Ratio | Target | Met |\n|---|--:|--:|--:|--:|---|"


def chart(races):
    """One bar for each race against etcd: the ratio."""
    races = [it for it in races if isinstance(it, Race) and it.peer.startswith("etcd")]
    races = [it for it in races if "stored" not in it.work]
    left, step = 270, 28
    unit, height = 400 / max(race.ratio for race in races), step * len(races) + 60
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 {height}"'
        ' font-family="system-ui, sans-serif" font-size="13">',
        f'<rect width="730" height="{height}" rx="6" fill="#fff"/>',
        '<text x="16" y="24" font-weight="600">Gerede as a multiple of etcd (dashed)</text>',
    ]
    for index, race in enumerate(races):
        y, end = 42 + step * index, left + unit * race.ratio
        parts += [
            f'<text x="{left - 10}" y="{y + 14}" text-anchor="end">{escape(race.work)}</text>',
            f'<rect x="{left}" y="{y}" width="{end - left:.0f}" height="19" fill="#7fb3ad"/>',
            f'<text x="{end + 7:.0f}" y="{y + 14}">{race.ratio:.1f}</text>',
        ]
    line = f'<path d="M{left + unit:.0f} 36V{height - 14}" stroke="#555" stroke-dasharray="3"/>'
    return "\n".join([*parts, line, "</svg>\n"])
