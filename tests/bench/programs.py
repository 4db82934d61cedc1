"""Times whole programs from start to exit, with Salvo loaded and with what PETSc has without it.

Options not listed here go to PETSc in every run.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests"))
sys.dont_write_bytecode = True

from harness import PETSCCONF, PYTHON  # noqa: E402

GPU = any(Path("/dev").glob("nvidia*"))
FEATURES = os.environ["SALVO_FEATURES"].split()
MESH = Path(os.environ["PETSC_DIR"], "share/petsc/datafiles/meshes/mesh-3d-box-innersphere.msh")
MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Open MPI's daemon and its search for a network would be most of a short run.
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}

# With the factors on the right, GMRES judges the true residual.
LU = "-ksp_type gmres -ksp_pc_side right -pc_type lu"
CHOLESKY = "-ksp_type gmres -ksp_pc_side right -pc_type cholesky"
CUDA_GRID = "-dm_vec_type cuda -dm_mat_type aijcusparse"
STOKES = "-sol quadratic -dm_plex_simplex 0 -vel_petscspace_degree 2 -pres_petscspace_degree 1"
TETRAHEDRA = "-sol_type elas_quad -dm_plex_boundary_label marker -displacement_petscspace_degree 2"
TETRAHEDRA += f" -dm_plex_filename {MESH} -dm_plex_gmsh_periodic 0"


@dataclass
class Row:
    name: str
    program: str
    size: str
    options: str
    ranks: int = 1

    @property
    def direct(self) -> bool:
        return LU in self.options or CHOLESKY in self.options


def size(with_gpu: str, without: str) -> str:
    return with_gpu if GPU else without


LARGE = size("-m 601 -n 599", "-m 301 -n 299")
CAVITY = size("-da_refine 6", "-da_refine 4")
ROWS = [
    Row("poisson-tiny", "ksp_ex2", "-m 10 -n 10", LU),
    Row("poisson-odd", "ksp_ex2", "-m 101 -n 99", LU),
    Row("poisson-large", "ksp_ex2", LARGE, LU),
    Row("elasticity", "ksp_ex56", size("-ne 23", "-ne 11"), CHOLESKY),
    Row("tetrahedra", "snes_ex17", size("-dm_refine 1", "-dm_refine 0"), f"{TETRAHEDRA} {CHOLESKY}"),
    Row("stokes", "snes_ex62", size("-dm_plex_box_faces 50,50", "-dm_plex_box_faces 20,20"), f"{STOKES} {LU}"),
    Row("cavity", "snes_ex19", CAVITY, LU),
    Row("cavity-cuda", "snes_ex19", CAVITY, f"{CUDA_GRID} {LU}"),
    Row("cavity-krylov", "snes_ex19", CAVITY, f"{CUDA_GRID} -ksp_type gmres -pc_type jacobi"),
    Row("heat", "ts_ex13", size("-da_refine 4", "-da_refine 3"), f"-ts_max_steps 50 {LU}"),
    Row("poisson-ranks", "ksp_ex2", LARGE, LU, ranks=4),
    Row("cavity-ranks", "snes_ex19", CAVITY, LU, ranks=4),
    Row("petsc4py", "poisson.py", size("-n 700", "-n 300"), f"{CHOLESKY} -mat_mumps_icntl_24 1"),  # MUMPS gives no inertia without it
]


def obstacle(row: Row) -> str:
    """Why this machine cannot run the row, or ''."""
    if row.program.endswith(".py"):
        if not PYTHON:
            return "no petsc4py was found for this PETSc"
    elif "examples" not in FEATURES:
        return "PETSc was installed without its examples"
    if CUDA_GRID in row.options and not (GPU and "cuda" in FEATURES):
        return "it needs a GPU, and PETSc 3.26 with CUDA"
    return "PETSc was built without MUMPS" if row.direct and "define PETSC_HAVE_MUMPS " not in PETSCCONF else ""


def command(row: Row, folder: Path, salvo: bool) -> list[str]:
    words = [PYTHON, str(ROOT / "tutorials" / row.program)] if row.program.endswith(".py") else [str(folder / row.program)]
    if row.ranks > 1:
        words[:0] = [*shlex.split(os.environ["SALVO_MPIEXEC"]), "--bind-to", "none", "-n", str(row.ranks)]
    words += f"{row.size} {row.options} -ksp_converged_reason -snes_converged_reason -options_left 0".split()
    words += ["-pc_factor_mat_solver_type", "salvo" if salvo else "mumps", "-ksp_view"] if row.direct else ["-log_view"]
    return words + ["-dll_append", os.environ["SALVO_LIB"]] * salvo


def backends(output: str) -> str:
    """Where Salvo ran, by its own view or by the log's count of products; '' if it did not."""
    if re.search(r"^SalvoSpMV +[1-9]", output, re.MULTILINE):
        return "cuda"
    return ",".join(sorted(set(re.findall(r"back end: (\w+)", output))))


@dataclass
class Run:
    seconds: float
    iterations: int
    backend: str


def run(row: Row, folder: Path, salvo: bool, options: list[str]) -> Run:
    words = command(row, folder, salvo) + options
    # MUMPS gets all the cores, but its ranks would each start a BLAS thread on every one.
    threads = {"OPENBLAS_NUM_THREADS": str(max(1, len(os.sched_getaffinity(0)) // row.ranks))}
    start = time.perf_counter()
    done = subprocess.run(words, env={**MPI, **os.environ, **threads}, capture_output=True, encoding="utf-8", check=False)
    seconds = time.perf_counter() - start
    iterations = [int(count) for count in re.findall(r"Linear solve converged due to \w+ iterations (\d+)", done.stdout)]
    backend = backends(done.stdout)
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode} from {shlex.join(words)}\n{done.stdout[-1000:]}{done.stderr[:2000]}")
    if not iterations or "DIVERGED" in done.stdout:
        raise RuntimeError(f"no convergence in {shlex.join(words)}")
    if bool(backend) != salvo:
        raise RuntimeError(f"Salvo {'did not run' if salvo else 'ran'} in {shlex.join(words)}")
    return Run(seconds, sum(iterations), backend)


def measure(row: Row, folder: Path, runs: int, options: list[str]) -> str:
    """The two take turns, so that a change in the machine's load falls on both."""
    turns = [[run(row, folder, salvo, options) for salvo in (True, False)] for _ in range(runs)]
    ours, theirs = (1e3 * statistics.median(turn[side].seconds for turn in turns) for side in (0, 1))
    salvo, peer = turns[0]
    return (
        f"{salvo.backend:8} {ours:8,.0f} {salvo.iterations:5}  {'MUMPS' if row.direct else 'PETSc'} {theirs:8,.0f} {peer.iterations:5}"
        f" {theirs / ours:8.2f}x"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, add_help=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-help", action="help")
    parser.add_argument("-rows", default="", help="those whose names contain one of these words, separated by commas")
    parser.add_argument("-runs", default=3, type=int, help="runs of which the median is taken")
    args, options = parser.parse_known_args()
    rows = [row for row in ROWS if any(word in row.name for word in args.rows.split(","))]
    if not rows:
        parser.error(f"-rows matches none of {', '.join(row.name for row in ROWS)}")
    if args.runs < 1:
        parser.error("-runs must be at least 1")

    print(f"{'row':14} {'program':34} ranks  back end Salvo ms   its  peer        ms   its  speed-up", flush=True)
    failed = False
    for row in rows:
        try:
            result = f"skipped: {obstacle(row)}" if obstacle(row) else measure(row, args.folder, args.runs, options)
        except RuntimeError as error:
            result, failed = f"FAILED: {error}", True
        print(f"{row.name:14} {f'{row.program} {row.size}':34} {row.ranks:5}  {result}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
