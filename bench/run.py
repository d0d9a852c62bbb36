#!/usr/bin/env python3
"""Times workloads on hauki and its peers, and checks what they print."""

import argparse
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from harness import chart, report
from harness.engines import ENGINES, Engine
from harness.measure import measure
from harness.results import Results
from harness.suites import SUITES, Suite


class UsageError(Exception):
    """The arguments ask for something that cannot be run."""


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "suite",
        nargs="?",
        default="workloads",
        help=f"{', '.join(SUITES)}, or a folder of workloads (default: %(default)s)",
    )
    add("--only", metavar="NAME,...", help="workloads to run (default: all)")
    add("--engines", metavar="NAME,...", help=f"some of {', '.join(ENGINES)}")
    add("--runs", type=int, metavar="N", help="runs of each (default: 3; startup: 21)")
    add(
        "--clock",
        choices=["wall", "cpu"],
        default="wall",
        help="the time that ratios compare (default: %(default)s)",
    )
    add("--chart", type=Path, metavar="FILE.svg", help="draw speed relative to LuaJIT")
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--json", action="store_true", help="print JSON")
    style.add_argument("--markdown", action="store_true", help="print a Markdown table")
    return parser


def find_suite(name: str) -> Suite:
    if name in SUITES:
        return SUITES[name]
    if Path(name).is_dir():
        return Suite(Path(name))
    raise UsageError(f"{name} is neither a folder nor one of {', '.join(SUITES)}")


def choose(what: str, wanted: str, known: Collection[str]) -> list[str]:
    """The names in a comma-separated list, in the order of `known`."""
    names = wanted.split(",")
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"no {what} {unknown[0]!r}; choose from {', '.join(known)}")
    return [name for name in known if name in names]


def present(names: Collection[str]) -> list[Engine]:
    """The named engines that this machine has. Says which it lacks."""
    found = []
    for engine in (ENGINES[name] for name in names):
        if shutil.which(engine.binary):
            found.append(engine)
        else:
            print(f"skipping {engine.name}: {engine.advice}", file=sys.stderr)
    return found


def run_suite(suite: Suite, args: argparse.Namespace) -> Results:
    runs = suite.runs if args.runs is None else args.runs
    if runs < 1:
        raise UsageError("--runs must be at least 1")
    engines = present(
        choose("engine", args.engines, ENGINES) if args.engines else suite.engines
    )
    names = [engine.name for engine in engines]
    if not engines:
        raise UsageError("no engine to run")
    if args.chart and (chart.BASELINE not in names or len(names) < 2):
        raise UsageError(f"--chart needs {chart.BASELINE} and another engine")
    if args.chart and not args.chart.parent.is_dir():
        raise UsageError(f"--chart: no folder {args.chart.parent}")

    with suite.workloads() as known:
        if not known:
            raise UsageError(f"no .lpc files in {suite.folder}")
        chosen = choose("workload", args.only, known) if args.only else known
        workloads = sorted((known[name] for name in chosen), key=lambda w: w.group)
        measurements = [measure(w, engines, runs, suite.brief) for w in workloads]
    pairs = [(a, b) for a, b in suite.pairs if a in names and b in names]
    return Results(measurements, names, pairs, runs, args.clock)


def main() -> int:
    parser = argument_parser()
    args = parser.parse_args()
    try:
        suite = find_suite(args.suite)
        results = run_suite(suite, args)
    except UsageError as error:
        parser.error(str(error))

    if args.json:
        print(report.as_json(results))
    elif args.markdown:
        print(report.as_markdown(results, suite.brief))
    else:
        print(report.as_text(results, suite.brief))
    if failures := results.failures():
        print(*(f"FAIL {failure}" for failure in failures), sep="\n", file=sys.stderr)
        return 1
    if args.chart:
        args.chart.write_text(chart.as_svg(results), encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
