"""Runs ranks.c on each number of ranks, and prints its times beside those on the first.

Options not listed here go to that program (-samples) and to PETSc (-mat_salvo_backend).
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

GPU = any(Path("/dev").glob("nvidia*"))


def launch(ranks: int, command: list[str]) -> list[list[str]]:
    """The ranks are not bound to cores, so that the first can use the others' threads."""
    env = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
    mpiexec = [*shlex.split(os.environ.get("SALVO_MPIEXEC", "mpiexec")), "--bind-to", "none", "-n", str(ranks)]
    done = subprocess.run([*mpiexec, *command], env={**env, **os.environ}, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    lines = done.stdout.splitlines()
    sys.stdout.writelines(f"{line}\n" for line in lines if not line.startswith("timed "))
    if done.returncode:
        sys.exit(f"The run on {ranks} ranks failed")
    return [line.split()[1:] for line in lines if line.startswith("timed ")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, add_help=False)
    parser.add_argument("program")
    parser.add_argument("-help", action="help")
    parser.add_argument("-ranks", default=[1, 4], type=lambda text: [int(word) for word in text.split(",")], help="separated by commas")
    parser.add_argument("-workload", default="convdiff3d:64" if GPU else "convdiff3d:24")
    args, options = parser.parse_known_args()

    print(f"{args.workload}: refactor + solve\nranks  matrix       back end        ms  / first    error", flush=True)
    first: dict[str, float] = {}
    for ranks in args.ranks:
        for matrix, backend, time, error in launch(ranks, [args.program, "-workload", args.workload, "-options_left", "0", *options]):
            seconds = float(time)
            ratio = seconds / first.setdefault(matrix, seconds)
            print(f"{ranks:5}  {matrix:12} {backend:8} {1e3 * seconds:9.2f} {ratio:7.2f}x {error:>8}", flush=True)


if __name__ == "__main__":
    main()
