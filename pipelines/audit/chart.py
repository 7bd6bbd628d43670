"""Draws the drift study as an SVG file."""

import math

from domain.ratchet import Policy, percent
from domain.text import counted
from pipelines.audit.simulation import HORIZON, Result, Scenario

WIDTH, HEIGHT = 880, 420
PLOT_WIDTH, TOP, BOTTOM = 350, 155, 360
STROKES: dict[Policy, str] = {
    "window": 'stroke="#b45309" stroke-dasharray="7 4"',
    "adaptive": 'stroke="#1d4ed8"',
}


def draw(results: dict[Policy, Result], scenario: Scenario) -> str:
    title = (
        f"An agent's errors jump from {percent(scenario.errors_before)} to {percent(scenario.errors_after)}"
    )
    method = (
        f"{counted(scenario.drifts, 'simulated drift')} for each policy, seed {scenario.seed}; "
        f"the auditor misses {percent(scenario.miss_rate)} of errors"
    )
    runs = _ticks(max(result.delay(0.98) or HORIZON for result in results.values()))
    demoted = {policy: [100 * y for y in result.demoted_by_run()] for policy, result in results.items()}
    escaped = {policy: result.escaped_by_run() for policy, result in results.items()}
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2937">',
        f"<title>{title}</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
        f'<text x="24" y="32" font-size="18" font-weight="600">{title}</text>',
        f'<text x="24" y="53" fill="#4b5563">{method}</text>',
    ]
    for top, (policy, result) in zip((78, 98), results.items(), strict=True):
        parts += [
            f'<path d="M24 {top}h30" stroke-width="2.5" {STROKES[policy]}/>',
            f'<text x="62" y="{top + 4}"><tspan font-weight="600">{policy}</tspan>: audits '
            f"{result.audit_share:.1%} of runs while the agent is healthy</text>",
        ]
    parts += _panel(56, "Drifts demoted (%)", demoted, runs)
    parts += _panel(496, "Bad outputs that escaped (mean)", escaped, runs)
    return "\n".join([*parts, "</svg>\n"])


def _panel(left: int, heading: str, curves: dict[Policy, list[float]], runs: range) -> list[str]:
    last = runs[-1]
    levels = _ticks(max(curve[last] for curve in curves.values()))

    def x(run: int) -> float:
        return round(left + PLOT_WIDTH * run / last, 1)

    def y(level: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * level / levels[-1], 1)

    parts = [
        f'<text x="{left - 32}" y="{TOP - 18}" font-weight="600">{heading}</text>',
        f'<text x="{left + PLOT_WIDTH // 2}" y="{BOTTOM + 42}" text-anchor="middle">'
        "Runs since the jump</text>",
        *(f'<text x="{x(run)}" y="{BOTTOM + 20}" text-anchor="middle">{run:,}</text>' for run in runs),
    ]
    for level in levels:
        parts += [
            f'<path d="M{left} {y(level)}h{PLOT_WIDTH}" stroke="#e5e7eb"/>',
            f'<text x="{left - 8}" y="{y(level)}" dy="4" text-anchor="end">{level}</text>',
        ]
    samples = [last * point // 100 for point in range(101)]
    for policy, curve in curves.items():
        points = " ".join(f"{x(run)},{y(curve[run])}" for run in samples)
        parts.append(f'<polyline fill="none" stroke-width="2.5" {STROKES[policy]} points="{points}"/>')
    return parts


def _ticks(highest: float) -> range:
    """Round numbers from zero that cover `highest` in at most five steps."""
    highest = max(highest, 5)
    unit = 10 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 3, 4, 5, 10) if 5 * unit * factor >= highest)
    return range(0, math.ceil(highest) + step, step)
