#!/usr/bin/env python3
"""Measures hauki as an embedded VM, beside bare axum, mlua with LuaJIT, and Node. It needs Linux, wrk and Node."""

import argparse
import http.client
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TWINS = ROOT / "bench" / "backend"
TARGET = ROOT / "target" / "backend"
BINARIES = TARGET / "release"
SCRIPTS = ROOT / "examples" / "backend"
BACKEND = [str(BINARIES / "backend"), "--port", "0", "--threads", "1", "--scripts"]
SERVERS = {
    "hauki": [*BACKEND, str(SCRIPTS)],
    "axum": [str(BINARIES / "bare")],
    "mlua": [str(BINARIES / "lua")],
    "node": ["node", str(TWINS / "node.js")],
}
CONNECTIONS = 64
CORES = sorted(os.sched_getaffinity(0))
PARTS = ["hello", "battle", "calls", "vms", "reload"]


@dataclass
class Server:
    pid: int
    port: int

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def ask(self, path: str, body: str | None = None) -> str:
        with closing(self.connect()) as connection:
            return ask(connection, path, body)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Load:
    requests: int
    per_second: float
    p99_ms: float
    cpu_us: float


def ask(connection: http.client.HTTPConnection, path: str, body: str | None) -> str:
    connection.request(
        "GET" if body is None else "POST",
        path,
        body,
        {"content-type": "application/json"},
    )
    response = connection.getresponse()
    text = response.read().decode()
    if response.status != 200:
        sys.exit(f"{path} answered {response.status}: {text}")
    return text


def on_core(core: int, command: list[str]) -> list[str]:
    return ["taskset", "--cpu-list", str(CORES[core]), *command]


@contextmanager
def started(command: list[str], log: Any = None) -> Iterator[Server]:
    with subprocess.Popen(
        on_core(0, command), stdout=subprocess.PIPE, stderr=log, text=True
    ) as process:
        try:
            assert process.stdout
            yield Server(process.pid, int(process.stdout.readline().rpartition(":")[2]))
        finally:
            process.kill()


def load(server: Server, path: str, body: str | None, seconds: int) -> Load:
    """Runs wrk on the last core. Any failed request ends the benchmark."""
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", str(TWINS / "wrk.lua")]
    command = [
        "wrk",
        *options,
        f"http://127.0.0.1:{server.port}{path}",
        *([] if body is None else ["--", body]),
    ]
    before = server.cpu_seconds()
    output = subprocess.run(
        on_core(-1, command), check=True, capture_output=True, text=True
    ).stdout
    cpu = server.cpu_seconds() - before
    figures = json.loads(output.splitlines()[-1])
    if figures["failed"]:
        sys.exit(f"{figures['failed']} requests for {path} failed")
    requests = figures["requests"]
    return Load(
        requests,
        requests * 1e6 / figures["duration"],
        figures["p99"] / 1e3,
        cpu * 1e6 / requests,
    )


def side_by_side(
    names: list[str], path: str, body: str | None, options: argparse.Namespace
) -> None:
    """The servers must give the same answers. They warm up, and then take turns."""
    with ExitStack() as stack:
        servers = {name: stack.enter_context(started(SERVERS[name])) for name in names}
        answers = [
            [server.ask(path, body) for _ in range(300)] for server in servers.values()
        ]
        parsed = [
            [text if body is None else json.loads(text) for text in texts]
            for texts in answers
        ]
        if any(each != parsed[0] for each in parsed):
            sys.exit(f"the servers' answers to {path} differ")
        for server in servers.values():
            load(server, path, body, 1)
        rounds = [
            [load(each, path, body, options.seconds) for each in servers.values()]
            for _ in range(options.runs)
        ]
    print(
        f"\n| `{path}` | Requests/s | hauki's ratio | p99, ms | CPU per request, µs |\n|---|--:|--:|--:|--:|"
    )
    ours = statistics.median(loads[0].per_second for loads in rounds)
    for name, loads in zip(names, zip(*rounds, strict=True), strict=True):
        rate, p99, cpu = (
            statistics.median(getattr(x, key) for x in loads)
            for key in ("per_second", "p99_ms", "cpu_us")
        )
        print(f"| {name} | {rate:,.0f} | {ours / rate:.2f} | {p99:.2f} | {cpu:.1f} |")


def figures_of(binary: str) -> Any:
    return json.loads(
        subprocess.run([BINARIES / binary], check=True, stdout=subprocess.PIPE).stdout
    )


def calls() -> None:
    print("\n| A call | hauki, ns | mlua, ns | Ratio |\n|---|--:|--:|--:|")
    for name, row in figures_of("calls").items():
        print(
            f"| {name} | {row['hauki']:.1f} | {row['mlua']:.1f} | {row['hauki'] / row['mlua']:.2f} |"
        )


def vms() -> None:
    print("\n| Each of 2,000 live VMs | Median, µs | Resident, KiB |\n|---|--:|--:|")
    for row in figures_of("vms"):
        print(f"| {row['stage']} | {row['microseconds']:.0f} | {row['kib']:.0f} |")


def pay_until(server: Server, player: int, end: float) -> int:
    """Each payment waits for SQLite inside /players. Gives their number."""
    count = 0
    with closing(server.connect()) as connection:
        while time.monotonic() < end:
            answer = json.loads(
                ask(connection, f"/players/{player}/gold", '{"amount": 1}')
            )
            count += 1
            if answer["gold"] != count or answer["payments"] != count:
                sys.exit(f"state was lost: {answer} after {count} payments")
    return count


def reload(seconds: int) -> None:
    """Every 100 ms each handler gains a variable, in front of those that it has."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        shutil.copytree(SCRIPTS, folder, dirs_exist_ok=True)
        with started([*BACKEND, folder], log) as server, ThreadPoolExecutor(9) as pool:
            start, saves = time.monotonic(), 0
            payers = [
                pool.submit(pay_until, server, player, start + seconds)
                for player in range(8)
            ]
            battles = pool.submit(load, server, "/battle", "{}", seconds)
            while not battles.done():
                saves += 1
                for file in Path(folder).glob("*.lpc"):
                    file.write_text(
                        f"private int added_{saves} = {saves};\n{file.read_text()}"
                    )
                time.sleep(max(0, start + saves / 10 - time.monotonic()))
            payments, fought = sum(payer.result() for payer in payers), battles.result()
            counted = json.loads(server.ask("/battle", "{}"))["battle"] - 1
        log.seek(0)
        lines = log.read().splitlines()
    # wrk leaves at most one request unanswered on each connection.
    if not fought.requests <= counted <= fought.requests + CONNECTIONS:
        sys.exit(f"state was lost: {counted} battles were counted of {fought.requests}")
    if complaints := [
        line for line in lines if not re.match(r"reloaded \S+ in \d+ object", line)
    ]:
        sys.exit("\n".join(complaints[:10]))
    print(
        f"\n{saves} saves of each of 4 programs gave {len(lines)} reloads, during {payments:,} payments and"
    )
    print(
        f"{counted:,} battles ({fought.per_second:,.0f}/s, p99 {fought.p99_ms:.1f} ms): none failed, nothing lost."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"any of {', '.join(PARTS)} (default: all)",
    )
    parser.add_argument(
        "--seconds",
        type=int,
        default=3,
        help="the length of one run of wrk (default: 3)",
    )
    parser.add_argument(
        "--runs", type=int, default=3, help="the runs of each server (default: 3)"
    )
    parser.add_argument(
        "--ticks", type=int, default=200, help="the ticks of one battle (default: 200)"
    )
    parser.add_argument(
        "--no-build", action="store_true", help="use the binaries as they are"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if not options.no_build:
        subprocess.run(
            ["cargo", "build", "--release", "--target-dir", TARGET],
            cwd=TWINS,
            check=True,
        )
    parts, challenge = (
        options.parts or PARTS,
        json.dumps({"arena": 0, "ticks": options.ticks}),
    )
    if "hello" in parts:
        side_by_side(["hauki", "axum", "node"], "/hello", None, options)
    if "battle" in parts:
        side_by_side(["hauki", "mlua", "node"], "/battle", challenge, options)
    if "calls" in parts:
        calls()
    if "vms" in parts:
        vms()
    if "reload" in parts:
        reload(options.seconds * options.runs)


if __name__ == "__main__":
    main()
