"""Runs the TEST blocks of tests/ and tutorials/ for `make check`.

PETSc's harness parses the blocks and writes one script for each test. This file adds what is known only at run
time (is there a GPU? are the matrices there?), runs the scripts in parallel and counts the outcomes.
"""

import argparse
import ctypes
import fnmatch
import importlib
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ["SALVO_BUILD"])
MATRICES = Path(os.environ["SALVO_MATRICES"])
PETSCCONF = Path(os.environ["PETSC_DIR"], os.environ["PETSC_ARCH"], "include/petscconf.h").read_text()
SINGLE, INT64, DEBUG = (f"define PETSC_USE_{name} " in PETSCCONF for name in ("REAL_SINGLE", "64BIT_INDICES", "DEBUG"))


@dataclass
class Test:
    name: str
    script: Path
    skip: str  # the reason, or empty
    weight: float  # the longest tests start first
    on_gpu: bool


def has_gpu() -> bool:
    count = ctypes.c_int(0)
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


def python_for_petsc() -> str:
    """An interpreter whose petsc4py was built for this PETSc, or ''."""
    petsc = os.environ["PETSC_DIR"]
    probe = "import os, sys, petsc4py; sys.exit(not os.path.samefile(petsc4py.get_config()['PETSC_DIR'], sys.argv[1]))"
    for python in filter(os.path.exists, [f"{petsc}/bin/python3", sys.executable]):
        if not subprocess.run([python, "-c", probe, petsc], capture_output=True, check=False).returncode:
            return python
    return ""


PYTHON = python_for_petsc()


def unmet_features(built: list[str]) -> dict[str, str]:
    """Maps each word of `requires:` that is Salvo's to decide to the reason why it does not hold, or to ''."""
    nvcc = "" if "nvcc" in built else "Salvo was built without nvcc"
    gpu = nvcc or ("" if has_gpu() else "no GPU was found")
    return {
        "nvcc": nvcc,
        "gpu": gpu,
        "cuda": gpu or ("" if "cuda" in built else "PETSc was built without CUDA, or is older than 3.26"),
        "examples": "" if "examples" in built else "PETSc was installed without its examples",
        "slepc": "" if "slepc" in built else "no SLEPc was found for this PETSc",
        "petsc4py": "" if PYTHON else "no petsc4py was found for this PETSc",
        "matrices": "" if (MATRICES / "INDEX.tsv").is_file() else f"SALVO_MATRICES: no matrices in {MATRICES}",
    }


def petsc_harness() -> tuple[Any, Any]:
    petsc = Path(os.environ["PETSC_DIR"])
    sys.dont_write_bytecode = True
    sys.path[:0] = [str(petsc / "share/petsc/examples/config"), str(petsc / "config")]
    generator = importlib.import_module("gmakegentest").generateExamples(
        petsc_dir=str(petsc),
        petsc_arch=os.environ["PETSC_ARCH"],
        pkg_dir=str(ROOT),
        pkg_name="salvo",
        pkg_arch="",
        srcdir=str(ROOT),
        testdir=str(BUILD),
    )
    return importlib.import_module("testparse"), generator


def generate(folders: list[str], unmet: dict[str, str]) -> list[Test]:
    parser, generator = petsc_harness()
    tests = []
    for source in sorted(p for folder in folders for p in ROOT.glob(f"{folder}/*") if p.suffix in (".c", ".cu", ".py")):
        blocks = parser.parseTestFile(str(source), 0)[source.name]
        folder = source.parent.relative_to(ROOT)
        for key in [key for key in blocks if key not in parser.buildkeys]:
            block = blocks[key]
            parts = [blocks, block, *(block[sub] for sub in block.get("subtests", []))]
            needs = " ".join(part.get("requires", "") for part in parts).split()
            if source.suffix == ".cu" or re.search(r"salvo_backend\s+cuda", block.get("args", "")):
                needs.append("gpu")
            block["requires"] = " ".join(word for word in needs if word not in (*unmet, "!gpu"))
            block["execname"] = source.stem
            if source.suffix == ".py":
                block["command"] = f"${{mpiexec}} -n {block.get('nsize', 1)} {PYTHON} {source} {block.get('args', '')}"
            reasons = [unmet[word] for word in needs if unmet.get(word)]
            if "!gpu" in needs and not unmet["gpu"]:
                reasons.append("for machines without a GPU")
            if not reasons and not generator._isRun(block):
                reasons = block["SKIP"]
            if not reasons:
                generator.genRunScript(key, str(source.parent), True, blocks)
            name = f"{folder.name}/{key.removeprefix('run')}".replace("mat_salvo_backend-", "")
            weight = float(block.get("timeoutfactor", 1))
            on_gpu = bool({"gpu", "cuda"} & set(needs))
            tests.append(Test(name, BUILD / folder / f"{key}.sh", reasons[0] if reasons else "", weight, on_gpu))
    return tests


def environment(args: argparse.Namespace) -> dict[str, str]:
    env = {
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "3",
        "OMP_WAIT_POLICY": "passive",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        # Tests run side by side on one node: no pinning to the first cores, no daemon, no spinning, no search for a network.
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "OMPI_MCA_ess_singleton_isolated": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        **os.environ,
        "PETSC_OPTIONS": "-use_gpu_aware_mpi 0 -options_left 0",
        "PETSCMPIEXEC": str(ROOT / "tests/launch.sh"),
        "SALVO_MPIEXEC": args.mpiexec,
        "SALVO_ROOT": str(ROOT),
        "SALVO_EPSILON_RATIO": str(2**29 if SINGLE else 1),
        "SALVO_FILE_WIDTHS": f"int{64 if INT64 else 32}-float{32 if SINGLE else 64}",  # as in the names of PETSc's data files
    }
    if args.sanitize:
        # API errors are left out because tests provoke some, such as a failed allocation.
        api = " --report-api-errors no" if args.sanitize == "memcheck" else ""
        env["SALVO_SANITIZER"] = f"compute-sanitizer --tool {args.sanitize}{api} --error-exitcode 1 --log-file sanitizer-%p.out"
    return env


def run(test: Test, args: argparse.Namespace) -> tuple[bool, str]:
    """Returns whether the test passed, and what to print about it."""
    command = [str(test.script), "-t", str(args.timeout * (10 if args.sanitize else 4 if DEBUG else 1)), "-E", args.options]
    start = time.monotonic()
    done = subprocess.run(
        command + ["-m"] * args.replace,
        env=environment(args),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    verdicts = re.findall(r"^(not)? ok ", done.stdout, re.MULTILINE)
    passed = done.returncode == 0 and bool(verdicts) and not any(verdicts)
    report = f"{'ok    ' if passed else 'FAILED'} {test.name} ({time.monotonic() - start:.1f} s)"
    if not passed:
        logs = [log.read_text(errors="replace") for log in test.script.with_suffix("").glob("sanitizer-*.out")]
        for text in [done.stdout, *logs]:
            report += "".join(f"\n    {line}" for line in text.splitlines()[:40])
    return passed, report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run the tests whose names contain one of these; * matches anything")
    parser.add_argument("--folders", default="tests/* tutorials", help="where the tests are")
    parser.add_argument("--features", default="", help="what the build has: nvcc, cuda, examples, slepc")
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--options", default="", help="PETSc options added to every test")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--timeout", type=int, default=int(os.environ.get("TIMEOUT", "120")), help="seconds for one test")
    parser.add_argument("--sanitize", help="run the GPU tests alone, under this tool of compute-sanitizer")
    parser.add_argument("--replace", action="store_true", help="overwrite the expected outputs")
    args = parser.parse_args()

    unmet = unmet_features(args.features.split())
    print(f"Back ends: host ({unmet['gpu']})" if unmet["gpu"] else "Back ends: host, cuda", flush=True)
    tests = [
        test
        for test in generate(args.folders.split(), unmet)
        if any(fnmatch.fnmatch(test.name, f"*{pattern}*") for pattern in args.patterns or [""]) and (test.on_gpu or not args.sanitize)
    ]
    if not tests:
        sys.exit(f"No test matches {' '.join(args.patterns)}")

    skipped = [test for test in tests if test.skip]
    for reason in sorted({test.skip for test in skipped}):
        print(f"skipped {sum(test.skip == reason for test in skipped)}: {reason}", flush=True)
    failed = []
    with ThreadPoolExecutor(args.jobs) as pool:
        running = {pool.submit(run, test, args): test for test in sorted(tests, key=lambda test: -test.weight) if not test.skip}
        for future in as_completed(running):
            passed, report = future.result()
            print(report, flush=True)
            if not passed:
                failed.append(running[future].name)
    if failed:
        print("Failed:", *sorted(failed))
    print(f"{len(running) - len(failed)} passed, {len(failed)} failed, {len(skipped)} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
