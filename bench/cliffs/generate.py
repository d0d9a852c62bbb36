#!/usr/bin/env python3
"""Writes the four cliff programs into a folder. Three are too large to keep as files."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path

BLUEPRINTS = 500
LINES = 5_000
FUNCTIONS = 10_000
BATCH = 100


def kind(number: int) -> str:
    """One blueprint, with a function of its own and an inherited one that calls it."""
    return f"""inherit "/kinds/base";

int query_value() {{ return wear * {number % 7 + 1} + {number}; }}
"""


BASE = """protected int wear;

int query_value() { return 0; }

int use(int force) {
    wear = (wear + force) & 255;
    return query_value();
}
"""


def blueprints() -> str:
    return f"""// cliffs: call sites that each see {BLUEPRINTS} blueprints.

void main() {{
    object *items = allocate({BLUEPRINTS});
    int check = 0;

    for (int i = 0; i < sizeof(items); i++)
        items[i] = new("/kinds/k" + i);
    for (int round = 0; round < 8000; round++)
        foreach (object item in items)
            check = (check + item->use(round & 7) + item->query_value()) % 1000003;
    write("blueprints " + check + "\\n");
}}
"""


def statement(number: int) -> str:
    """A line of arithmetic, branching, indexing or calling over the ints a, b, c and d."""
    x, y, z = ("abcd"[(number + offset) % 4] for offset in range(3))
    k = number * 37 % 97 + 2
    return [
        f"{x} = ({y} * {k} + {z}) & 65535;",
        f"if ({x} & {1 << number % 6}) {y} += {k}; else {z} ^= {k};",
        f"{x} += cells[{y} & 15];",
        f"cells[{number % 16}] = ({x} + {k}) & 255;",
        f"{x} = fold({y} + {z});",
    ][number % 5]


def long_function() -> str:
    body = "\n".join(f"    {statement(line)}" for line in range(LINES))
    return f"""// cliffs: one hot function of {LINES:,} lines.

private int *cells = allocate(16);

int fold(int n) {{ return n % 8191; }}

int grind(int a) {{
    int b = 1, c = 2, d = 3;

{body}
    return a + b + c + d;
}}

void main() {{
    int check = 0;

    for (int round = 0; round < 5000; round++)
        check = (check * 31 + grind(round)) % 1000003;
    write("long_function " + check + "\\n");
}}
"""


def lukewarm_batch(batch: int) -> Iterator[str]:
    """A batch of small functions, no two alike, and one that calls them all."""
    numbers = range(batch * BATCH, (batch + 1) * BATCH)
    for n in numbers:
        yield f"int step{n}(int a) {{"
        yield f"    int b = (a * {n % 89 + 2} + {n}) & 65535;"
        yield f"    return b & {1 << n % 5} ? b + cells[a & 15] : b ^ {n % 251};"
        yield "}"
    yield f"int batch{batch}(int a) {{"
    yield from (f"    a = step{n}(a);" for n in numbers)
    yield "    return a;"
    yield "}"


def lukewarm() -> str:
    batches = range(FUNCTIONS // BATCH)
    functions = "\n".join(line for batch in batches for line in lukewarm_batch(batch))
    # Call counts are spread out, so that no one threshold for compiling suits them all.
    calls = "\n".join(
        f"        if (round < {100 + b * b // 5}) check = batch{b}(check + round);"
        for b in batches
    )
    return f"""// cliffs: {FUNCTIONS:,} functions, each called between 100 and 2,000 times.

private int *cells = allocate(16, 3);

{functions}

void main() {{
    int check = 0;

    for (int round = 0; round < 2000; round++) {{
{calls}
    }}
    write("lukewarm " + check + "\\n");
}}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder

    sources = {
        "blueprints": blueprints(),
        "long_function": long_function(),
        "lukewarm": lukewarm(),
        "kinds/base": BASE,
    } | {f"kinds/k{number}": kind(number) for number in range(BLUEPRINTS)}
    (folder / "kinds").mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        (folder / f"{name}.lpc").write_text(source, encoding="utf-8")
    shutil.copy(Path(__file__).with_name("retyped.lpc"), folder)


if __name__ == "__main__":
    main()
