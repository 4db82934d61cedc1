#!/usr/bin/env python3
"""Usage: compare.py -n RANKS PROGRAM [ARGUMENT...]

Stands in for mpiexec in the tests of this folder. Runs one of PETSc's programs without and with the plugin, and fails unless both runs
succeed and print the same, numbers included, and the second logs flops for an event that matches SALVO_EVENT, if that is set.
SALVO_TIMED says that the program prints times, so that its numbers are not compared.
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
LOG = Path("events.log")


def run(with_salvo: bool) -> list[str]:
    command = [str(Path(__file__).parent.parent / "launch.sh"), *sys.argv[1:]]
    environment = dict(os.environ)
    if with_salvo:
        command += ["-dll_append", environment["SALVO_LIB"], "-log_view", f":{LOG}"]
    else:
        environment.pop("SALVO_SANITIZER", None)
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"The run {'with' if with_salvo else 'without'} Salvo failed:\n{done.stdout}")
    return done.stdout.splitlines()


def agree(stock: str, salvo: str) -> bool:
    """The programs print about six digits, and residuals down to rounding level."""
    numbers = [] if "SALVO_TIMED" in os.environ else zip(NUMBER.findall(stock), NUMBER.findall(salvo))
    same_words = NUMBER.sub("#", stock).split() == NUMBER.sub("#", salvo).split()
    return same_words and all(math.isclose(float(a), float(b), rel_tol=1e-5, abs_tol=1e-12) for a, b in numbers)


def main() -> None:
    LOG.unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(run, [False, True]))
    for stock, salvo in itertools.zip_longest(*outputs, fillvalue="(nothing)"):
        if not agree(stock, salvo):
            sys.exit(f"PETSc prints: {stock}\nWith Salvo:   {salvo}")
    event = os.environ.get("SALVO_EVENT")
    if event and not re.search(rf"^{event} +[1-9]\S*( +\S+){{3}} +[1-9]", LOG.read_text(), re.MULTILINE):
        sys.exit(f"{event} is not in the log with flops")


if __name__ == "__main__":
    main()
