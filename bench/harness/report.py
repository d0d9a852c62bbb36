"""Results as a terminal table, a Markdown table or JSON."""

import json

from .measure import Sample
from .results import Results, Row


def cells(results: Results, brief: bool, both_clocks: bool) -> list[list[str]]:
    """The table's rows, headings first."""
    unit, scale, digits = ("ms", 1000, 1) if brief else ("s", 1, 3)

    def figures(sample: Sample | None) -> list[str]:
        if sample is None:
            return ["FAIL", *blanks[1:]]
        times = sample[:2] if both_clocks else (results.seconds(sample),)
        return [*(f"{t * scale:.{digits}f}" for t in times), f"{sample.rss_mib:.1f}"]

    def ratios(row: Row) -> list[str]:
        found = (results.ratio(row, pair) for pair in results.pairs)
        return ["-" if ratio is None else f"{ratio:.3f}" for ratio in found]

    after_time = ["cpu", "MiB"] if both_clocks else ["MiB"]
    blanks = [""] * (1 + len(after_time))
    headings = [h for e in results.engines for h in (f"{e} {unit}", *after_time)]
    table = [["workload", *headings, *map("/".join, results.pairs)]]
    for row in results.workloads():
        medians = row.members[0].medians
        measured = [cell for e in results.engines for cell in figures(medians.get(e))]
        table.append([row.label, *measured, *ratios(row)])
    if results.pairs and len(results.measurements) > 1:
        for row in results.means():
            gap = blanks * len(results.engines)
            table.append([f"geomean {row.label}", *gap, *ratios(row)])
    return table


def aligned(table: list[list[str]]) -> list[list[str]]:
    """Pads labels on the right and figures on the left."""
    widths = [max(map(len, column)) for column in zip(*table)]
    return [
        [label.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        for label, *figures in table
    ]


def as_text(results: Results, brief: bool) -> str:
    return "\n".join(map("  ".join, aligned(cells(results, brief, both_clocks=True))))


def as_markdown(results: Results, brief: bool) -> str:
    headings, *rows = aligned(cells(results, brief, both_clocks=False))
    rule = ["-" * len(headings[0]), *(":".rjust(len(h), "-") for h in headings[1:])]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))


def as_json(results: Results) -> str:
    def ratios(row: Row) -> dict[str, float | None]:
        return {"/".join(pair): results.ratio(row, pair) for pair in results.pairs}

    workloads = {
        row.label: {
            "group": measurement.workload.group,
            "engines": {e: s._asdict() for e, s in measurement.medians.items()},
            "ratios": ratios(row),
        }
        for row in results.workloads()
        for measurement in row.members
    }
    document = {
        "runs": results.runs,
        "clock": results.clock,
        "workloads": workloads,
        "geomeans": {row.label: ratios(row) for row in results.means()},
        "failures": results.failures(),
    }
    return json.dumps(document, indent=2)
