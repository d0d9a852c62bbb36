#!/usr/bin/env python3
"""Measures hauki's limits: how soon runaway programs end, whether memory stays flat, and whether saves survive kills.

The exit status is 1 if a bar is missed.
"""

import argparse
import os
import random
import re
import resource
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.measure import take_sample

BENCH = Path(__file__).resolve().parent
TESTS = BENCH.parent / "tests" / "limits"
HAUKI = os.environ.get("HAUKI", str(BENCH.parent / "target" / "release" / "hauki"))
MODES = ["--jit=off", "--jit=on", "--jit=always"]
RUNAWAY_SECONDS = 3
DATA_CAP = 2 << 30
FLAT_GROWTH = 1.25


@contextmanager
def mudlib(source: Path, scale: int = 1) -> Iterator[str]:
    """A copy of a script in a folder of its own."""
    with TemporaryDirectory() as folder:
        Path(folder, "scale").write_text(str(scale))
        yield str(shutil.copy(source, folder))


def cap_data() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_CAP, DATA_CAP))


def runaway(only: str) -> bool:
    """Each runaway program must end in a result or an error, in time."""
    met = True
    sources = sorted((TESTS / "runaway").glob("*.lpc"))
    for source in (each for each in sources if only in each.stem):
        times, ending = [], ""
        for mode in MODES:
            with mudlib(source) as script:
                limits = ["--time-limit", "1", "--memory-limit", "128"]
                start = time.perf_counter()
                done = subprocess.run(
                    [HAUKI, "run", mode, *limits, script],
                    capture_output=True,
                    check=False,
                    preexec_fn=cap_data,
                )
                times.append(time.perf_counter() - start)
            ending = (done.stderr or done.stdout).decode().partition("\n")[0]
            if done.returncode not in (0, 1) or times[-1] > RUNAWAY_SECONDS:
                print(f"MISSED: {mode} ended with status {done.returncode}: {ending}")
                met = False
        shown = " ".join(f"{seconds:5.2f}" for seconds in times)
        print(f"{source.stem:28}{shown} s  {ending[:70]}", flush=True)
    return met


def peak_mib(name: str, scale: int, runner: tuple[str, ...] = (HAUKI, "run")) -> float:
    with mudlib(BENCH / "limits" / f"{name}.lpc", scale) as script:
        return take_sample([*runner, script], brief=False)[0].rss_mib


def connections_mib(scale: int) -> float:
    """The peak of a server to which 5,000 clients for each unit of scale come, speak and go."""
    with TemporaryDirectory() as folder:
        config = "name : Bench\nmudlib directory : .\nmaster file : /door\n"
        ports = "mud ip : 127.0.0.1\nexternal_port_1 : telnet 0\n"
        Path(folder, "config").write_text(config + ports)
        shutil.copy(BENCH / "limits" / "door.lpc", folder)
        with subprocess.Popen(
            [HAUKI, "serve", "config"], cwd=folder, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                found = (re.search(r"127.0.0.1:(\d+)", s) for s in server.stderr or [])
                port = int(next(filter(None, found))[1])
                for _ in range(5000 * scale):
                    with socket.create_connection(("127.0.0.1", port), 60) as client:
                        client.sendall(b"hello\r\n")
                        heard = b""
                        while b"welcome" not in heard:
                            heard += client.recv(4096) or sys.exit("the door shut")
                status = Path(f"/proc/{server.pid}/status").read_text()
                return int(status.partition("VmHWM:")[2].split()[0]) / 1024
            finally:
                server.kill()


def flat(only: str) -> bool:
    """Ten times the work may take a quarter more memory."""
    met = True
    for name in [
        "clones",
        "cycles",
        "names",
        "reloads",
        "files",
        "contexts",
        "connections",
    ]:
        if only in name:
            small, large = (
                connections_mib(scale)
                if name == "connections"
                else peak_mib(name, scale)
                for scale in (1, 10)
            )
            growth = large / small
            print(
                f"{name:14}{small:6.1f} -> {large:6.1f} MiB  {growth - 1:+.0%}",
                flush=True,
            )
            met &= growth <= FLAT_GROWTH
    return met


def objects(_only: str) -> bool:
    """The bytes of each of a million objects with four variables."""
    runners: dict[str, tuple[str, ...]] = {"hauki": (HAUKI, "run")}
    if "FLUFFOS" in os.environ:
        runners["FluffOS"] = (str(BENCH / "fluffos-run"),)
    for engine, runner in runners.items():
        mib = peak_mib("objects", 10, runner) - peak_mib("objects", 0, runner)
        print(f"{engine:10}{mib * 2**20 / 1e6:5.0f} bytes per object", flush=True)
    return True


def pauses(_only: str) -> bool:
    """The cycle collector's longest pause."""
    for scale in (1, 4):
        with mudlib(BENCH / "limits" / "pauses.lpc", scale) as script:
            sample, printed = take_sample([HAUKI, "run", script], brief=False)
        print(f"{sample.rss_mib:5.0f} MiB: at most {int(printed)} ms", flush=True)
    return True


def kills(_only: str) -> bool:
    """Each run checks the file that the last was killed while saving."""
    count, interrupted = 200, 0
    with mudlib(TESTS / "saver.lpc") as script:
        for kill in range(count + 1):
            with subprocess.Popen(
                [HAUKI, "run", script], stderr=subprocess.PIPE, text=True
            ) as saver:
                said = saver.stderr.readline() if saver.stderr else ""
                time.sleep(random.uniform(0, 0.03))
                saver.kill()
            if said != "whole\n":
                print(f"MISSED after {kill} kills: {said}")
                return False
            interrupted += (
                kill < count and Path(script).with_name("data.o.tmp").exists()
            )
    print(f"{count} kills, {interrupted} with a draft half made: no file lost or torn")
    return True


def main() -> int:
    checks: dict[str, Callable[[str], bool]] = {
        check.__name__: check for check in (runaway, flat, objects, pauses, kills)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", nargs="?", choices=checks, help="by default, all")
    parser.add_argument("--only", default="", help="a part of the programs' names")
    args = parser.parse_args()
    met = True
    for name in [args.check] if args.check else checks:
        print(f"== {name}: {checks[name].__doc__}")
        met &= checks[name](args.only)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
