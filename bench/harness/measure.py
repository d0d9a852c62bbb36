"""Runs whole processes, checks what they print, and takes their time and memory."""

import os
import shutil
import sys
import time
from statistics import median
from subprocess import DEVNULL, Popen
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import NamedTuple

from .engines import Engine
from .suites import Workload

# A child of this script inherits its peak RSS as a floor; a child of GNU time does not.
GNU_TIME = shutil.which("time") if sys.platform == "linux" else None
RSS_UNITS_PER_MIB = 1024**2 if sys.platform == "darwin" else 1024


class Sample(NamedTuple):
    wall_s: float
    cpu_s: float
    rss_mib: float


class Measurement(NamedTuple):
    workload: Workload
    medians: dict[str, Sample]
    """By engine; one that failed is in `failures` instead."""
    failures: dict[str, str]


class RunFailed(Exception):
    """A process ended badly or printed the wrong thing."""


def run(command: list[str]) -> tuple[Sample, bytes]:
    """Measures one process, and returns its standard output too."""
    with TemporaryFile() as out, TemporaryFile() as err:
        start = time.perf_counter()
        child = Popen(command, stdin=DEVNULL, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            err.seek(0)
            complaint = err.read(600).decode(errors="replace").rstrip()
            raise RunFailed(f"exit status {child.returncode}\n{complaint}".rstrip())
        out.seek(0)
        cpu = usage.ru_utime + usage.ru_stime
        return Sample(wall, cpu, usage.ru_maxrss / RSS_UNITS_PER_MIB), out.read()


def take_sample(command: list[str], brief: bool) -> tuple[Sample, bytes]:
    """Like `run`, with the process's own peak RSS where GNU time can tell it."""
    if not GNU_TIME:
        return run(command)
    with NamedTemporaryFile() as rss:
        sample, printed = run([GNU_TIME, "-f", "%M", "-o", rss.name, *command])
        if brief:
            # Starting GNU time would be a large part of so short a run.
            sample, _ = run(command)
        return sample._replace(rss_mib=int(rss.read()) / 1024), printed


def measure(
    workload: Workload, engines: list[Engine], runs: int, brief: bool
) -> Measurement:
    """Lets the engines take turns, so that a busy spell slows them all."""
    expected, witness = workload.expected, f"{workload.name}.out has"
    samples: dict[Engine, list[Sample]] = {engine: [] for engine in engines}
    failures: dict[str, str] = {}
    for _ in range(runs):
        for engine in list(samples):
            try:
                sample, printed = take_sample(engine.command(workload.source), brief)
                if expected is None:
                    expected, witness = printed, f"{engine.name} printed"
                if printed != expected:
                    raise RunFailed(
                        f"printed {printed[:200]!r}, but {witness} {expected[:200]!r}"
                    )
                samples[engine].append(sample)
            except RunFailed as failure:
                failures[engine.name] = str(failure)
                del samples[engine]
    medians = {e.name: Sample(*map(median, zip(*got))) for e, got in samples.items()}
    return Measurement(workload, medians, failures)
