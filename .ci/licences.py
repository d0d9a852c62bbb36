"""Fails if a crate that goes into hauki has no licence from the list."""

import json
import re
import subprocess
import sys

PERMISSIVE = {
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Zlib",
}
# Its terms bind only its own files, and only the command has it.
EXCEPTIONS = {"inferno": "CDDL-1.0"}


def is_permissive(expression: str) -> bool:
    choices = (
        re.split(r" OR |/", part.strip("()")) for part in expression.split(" AND ")
    )
    return all(any(name.strip() in PERMISSIVE for name in names) for names in choices)


def main() -> None:
    command = [
        "cargo",
        "metadata",
        "--locked",
        "--format-version=1",
        "--filter-platform=host-tuple",
    ]
    packages = json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    )["packages"]
    licences = {
        (package["name"], package["license"] or "no licence") for package in packages
    }
    refused = [
        each
        for each in sorted(licences - set(EXCEPTIONS.items()))
        if not is_permissive(each[1])
    ]
    if refused:
        sys.exit("\n".join(f"{name}: {licence}" for name, licence in refused))


if __name__ == "__main__":
    main()
