"""The engines that can run a workload, and where each is found."""

import os
from dataclasses import dataclass
from pathlib import Path

from . import BENCH


@dataclass(frozen=True)
class Engine:
    name: str
    title: str
    binary: str
    """What must be executable for the engine to count as present."""
    advice: str
    """What to do when it is not."""
    launcher: tuple[str, ...]
    suffix: str = ".lpc"

    def command(self, source: Path) -> list[str]:
        return [*self.launcher, str(source.with_suffix(self.suffix))]


HAUKI = os.environ.get("HAUKI") or str(BENCH.parent / "target/release/hauki")
BUILD_HAUKI = f"no {HAUKI}; run `cargo build --release` or set HAUKI"

ENGINES = {
    engine.name: engine
    for engine in (
        Engine("jit", "hauki", HAUKI, BUILD_HAUKI, (HAUKI, "run")),
        Engine(
            "interp", "hauki, JIT off", HAUKI, BUILD_HAUKI, (HAUKI, "run", "--jit=off")
        ),
        Engine(
            "fluffos",
            "FluffOS",
            os.environ.get("FLUFFOS", ""),
            "set FLUFFOS to a driver binary",
            (str(BENCH / "fluffos-run"),),
        ),
        Engine("luajit", "LuaJIT", "luajit", "not on PATH", ("luajit",), ".lua"),
    )
}
