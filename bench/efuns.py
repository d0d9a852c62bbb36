#!/usr/bin/env python3
"""Times single efuns on hauki and FluffOS, with small and large inputs."""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harness import BENCH
from harness.engines import ENGINES, Engine
from harness.measure import RunFailed, run

FOLDER = BENCH / "efuns"
FAMILIES = sorted(source.stem for source in FOLDER.glob("*.lpc"))
# Time that grows this many times faster than the input is not linear.
STEEP = 4


class Timing(NamedTuple):
    ns: float
    result_size: int


Timings = dict[str, dict[int, Timing]]
"""By case, then by the size of the input."""


def sweep(engine: Engine, family: str, into: Timings) -> None:
    """Runs a family once, in a mudlib of its own, and keeps each best time."""
    with TemporaryDirectory(prefix="hauki-efuns-") as scratch:
        shutil.copytree(FOLDER, scratch, dirs_exist_ok=True)
        _, printed = run(engine.command(Path(scratch) / family))
    for line in printed.decode().splitlines():
        case, size, ns, result_size = line.split("\t")
        timing = Timing(float(ns), int(result_size))
        sizes = into.setdefault(case, {})
        sizes[int(size)] = min(timing, sizes.get(int(size), timing))


def duration(ns: float) -> str:
    unit, scale = ("ms", 1e6) if ns >= 999_500 else ("µs", 1e3)
    return f"{ns:.0f} ns" if ns < 999.5 else f"{ns / scale:.3g} {unit}"


def is_steep(sizes: dict[int, Timing]) -> bool:
    if len(sizes) < 3:
        return False
    middle, large = sorted(sizes)[-2:]
    return sizes[large].ns / sizes[middle].ns > STEEP * large / middle


def row(case: str, ours: dict[int, Timing], theirs: dict[int, Timing]) -> list[str]:
    cells = [f"`{case}`"]
    for size in sorted({min(ours), max(ours)}):
        cells += [duration(ours[size].ns), f"{ours[size].ns / theirs[size].ns:.2f}"]
    steep = [name for name, t in (("hauki", ours), ("FluffOS", theirs)) if is_steep(t)]
    return [*cells, "", ""][:5] + [", ".join(steep)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    add("--engine", choices=["jit", "interp"], default="jit")
    add("--runs", type=int, default=3, metavar="N", help="default: %(default)s")
    args = parser.parse_args()
    if unknown := set(args.families) - set(FAMILIES):
        parser.error(f"no family {min(unknown)!r}; choose from {', '.join(FAMILIES)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    engines = ENGINES[args.engine], ENGINES["fluffos"]
    for engine in engines:
        if not shutil.which(engine.binary):
            parser.error(engine.advice)

    failures = []
    for family in args.families or FAMILIES:
        ours: Timings = {}
        theirs: Timings = {}
        try:
            for _ in range(args.runs):
                sweep(engines[0], family, ours)
                sweep(engines[1], family, theirs)
        except RunFailed as failure:
            failures.append(f"{family}: {failure}")
            continue
        print(f"\n| {family} | Small | Ratio | Large | Ratio | Not linear in |")
        print("|---|--:|--:|--:|--:|---|")
        for case, sizes in ours.items():
            if any(
                t.result_size != theirs[case][n].result_size for n, t in sizes.items()
            ):
                failures.append(f"{case}: the results differ in size")
            print(f"| {' | '.join(row(case, sizes, theirs[case]))} |", flush=True)
    for line in failures:
        print(f"FAIL {line}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
