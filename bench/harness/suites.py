"""The sets of workloads, and what is compared on each."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from . import BENCH
from .engines import ENGINES

Pair = tuple[str, str]
"""Two engines; their ratio is the first one's time over the second one's."""

AGAINST_PEERS = (
    ("jit", "fluffos"),
    ("jit", "luajit"),
    ("interp", "fluffos"),
    ("interp", "luajit"),
    ("fluffos", "luajit"),
)


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    source: Path
    expected: bytes | None
    """None when there is no .out file: the engines must then agree with each other."""

    @staticmethod
    def read(source: Path) -> "Workload":
        # Line 1 reads "// GROUP: what it exercises".
        heading = source.read_text(encoding="utf-8-sig").partition("\n")[0]
        group, colon, _ = heading.strip("/ ").partition(":")
        out = source.with_suffix(".out")
        expected = out.read_bytes() if out.exists() else None
        return Workload(source.stem, group if colon else "other", source, expected)


@dataclass(frozen=True)
class Suite:
    folder: Path
    engines: tuple[str, ...] = tuple(ENGINES)
    pairs: tuple[Pair, ...] = AGAINST_PEERS
    runs: int = 3
    generated: bool = False
    """The folder's generate.py writes the programs."""
    brief: bool = False
    """A run takes only milliseconds."""

    @contextmanager
    def workloads(self) -> Iterator[dict[str, Workload]]:
        """The workloads by name. Generated ones last until the context ends."""
        with TemporaryDirectory(prefix="hauki-bench-") as scratch:
            folder = self.folder
            if self.generated:
                subprocess.run(
                    [sys.executable, folder / "generate.py", scratch], check=True
                )
                folder = Path(scratch)
            yield {s.stem: Workload.read(s) for s in sorted(folder.glob("*.lpc"))}


SUITES = {
    "workloads": Suite(BENCH / "workloads"),
    "varied": Suite(BENCH / "varied"),
    "assorted": Suite(BENCH / "assorted"),
    "cliffs": Suite(
        BENCH / "cliffs",
        engines=("jit", "interp"),
        pairs=(("jit", "interp"), ("interp", "fluffos")),
        generated=True,
    ),
    "startup": Suite(BENCH / "startup", pairs=(), runs=21, brief=True),
}
