#!/usr/bin/env python3
"""Usage: compare.py -n RANKS PROGRAM [ARGUMENT...]

Stands in for mpiexec in the tests of this folder. Runs one of PETSc's programs as asked with the plugin loaded, and again without it
on the host's types and with MUMPS. Fails unless both runs succeed and print the same, numbers included, which PETSc's own comparison
would mask.
SALVO_EVENT, if set, matches an event that must have logged flops. SALVO_TIMED says that the program's numbers are times.
SALVO_ROUNDING is the size up to which its numbers are rounding errors.
"""

import itertools
import math
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

NUMBER = re.compile(r"[-+]?\d+\.?\d*(?:e[-+]?\d+)?")
NAMES_A_TYPE = re.compile(r"type: |Mat Object")
LOG = Path("events.log")
ROUNDING = float(os.environ.get("SALVO_ROUNDING", "1e-12"))


def on_host(argument: str) -> str:
    return {"cuda": "standard", "curand": "rander48", "salvo": "mumps"}.get(argument, argument.removesuffix("cusparse"))


def run(with_salvo: bool) -> list[str]:
    command = [str(Path(__file__).parent.parent / "launch.sh"), *sys.argv[1:4]]
    environment = dict(os.environ)
    if with_salvo:
        command += [*sys.argv[4:], "-dll_append", environment["SALVO_LIB"], "-log_view", f":{LOG}"]
    else:
        command += map(on_host, sys.argv[4:])
        environment.pop("SALVO_SANITIZER", None)
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"The run {'with' if with_salvo else 'without'} Salvo failed:\n{done.stdout}")
    return [line.replace("SALVO", "MUMPS") for line in done.stdout.splitlines() if not NAMES_A_TYPE.search(line)]


def agree(host: str, salvo: str) -> bool:
    """The programs print about six digits, and residuals down to rounding level."""
    if NUMBER.sub("#", host).split() != NUMBER.sub("#", salvo).split():
        return False
    numbers = zip(NUMBER.findall(host), NUMBER.findall(salvo), strict=True)
    return "SALVO_TIMED" in os.environ or all(math.isclose(float(a), float(b), rel_tol=1e-5, abs_tol=ROUNDING) for a, b in numbers)


def main() -> None:
    LOG.unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(run, [False, True]))
    for host, salvo in itertools.zip_longest(*outputs, fillvalue="(nothing)"):
        if not agree(host, salvo):
            sys.exit(f"On the host: {host}\nWith Salvo:  {salvo}")
    event = os.environ.get("SALVO_EVENT")
    if event and not re.search(rf"^{event} +[1-9]\S*( +\S+){{3}} +[1-9]", LOG.read_text(), re.MULTILINE):
        sys.exit(f"{event} is not in the log with flops")


if __name__ == "__main__":
    main()
