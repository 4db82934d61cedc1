"""Salvo's direct solver beside cuDSS, MUMPS and PETSc's own: runs the cases through solver.c and prints the tables.

Options not listed here go to that program (-seconds, -mumps_max_rows, -host_operands) and to PETSc (-mat_salvo_backend).
"""

import argparse
import csv
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Record = dict[str, Any]  # one line of solver.c's output
Row = dict[str, Record]  # a case's records, by solver
Figure = Callable[[Record], float]

SMALL = ["lu=convdiff2d:32", "lu=convdiff2d:100", "lu=convdiff2d:316", "lu=convdiff3d:32"]
COLLECTED = ["lu=wang4", "lu=epb1", "cholesky=bcsstk18"]
LARGE = [
    *("lu=convdiff2d:1000", "lu=convdiff3d:64", "lu=convdiff3d:100", "lu=tri:1000000", "lu=tet:250000"),
    *("cholesky=poisson2d:1000", "cholesky=poisson3d:64", "cholesky=poisson3d:100", "cholesky=solid3d:40", "ldlt=stokes:400"),
]
INDEFINITE = [f"{kind}={matrix}" for matrix in ("stokes:400", "stokes3d:32", "shifted3d:59") for kind in ("lu", "ldlt")]
HELMHOLTZ = [f"{kind}={matrix}" for matrix in ("helmholtz2d:1000", "helmholtz3d:40", "helmholtz3d:64") for kind in ("lu", "ldlt")]
SHAPES = [
    *("lu=thin2d:20000", "cholesky=thin3d:4000", "lu=tridiagonal:1000000", "lu=banded:100000", "cholesky=banded:100000"),
    *("lu=dense:3000", "cholesky=dense:3000", "lu=feeder:200000"),
]
GRID_SIDES = {"2d": (10, 20, 32, 55, 100, 173), "3d": (5, 7, 10, 14, 22, 31)}
CROSSOVER = [
    *(f"{name}{space}:{side}" for name in ("lu=convdiff", "cholesky=poisson") for space, sides in GRID_SIDES.items() for side in sides),
    *(f"{kind}={matrix}:{n}" for matrix in ("tridiagonal", "banded") for kind in ("lu", "cholesky") for n in (1000, 5000, 30000)),
]
SOLVERS = {"speed": "salvo,cudss,mumps", "accuracy": "salvo,cudss,mumps", "small": "salvo,salvo-host,mumps,petsc"}
GPU = any(Path("/dev").glob("nvidia*"))
INDEX = Path(os.environ.get("SALVO_MATRICES", "../shared/matrices")) / "INDEX.tsv"
PETSCCONF = Path(os.environ.get("PETSC_DIR", ""), os.environ.get("PETSC_ARCH", ""), "include/petscconf.h")
PEERS = {"cudss": "cuDSS", "mumps": "MUMPS", "petsc": "PETSc"}
MODES = ("solve", "transposed", "many")
COLUMNS = 32
MAX_ERROR, MAX_RESIDUAL = 1e-14, 1e-12  # in double precision


def scalar_bytes(record: Record) -> float:
    return float(record.get("real_bytes", 8) * record.get("parts", 1))


def rounding(record: Record) -> float:
    return 2**29 if record.get("real_bytes") == 4 else 1  # its rounding errors over those of double precision


def kinds_of(row: dict[str, str]) -> list[str]:
    """For a line of the index. Its only Hermitian matrices are positive definite."""
    definite = row["symmetry"] == "hermitian" or row["domain"].startswith("spd")
    return ["lu"] + ["cholesky" if definite else "ldlt"] * (row["symmetry"] in ("symmetric", "hermitian"))


def solvable_matrices() -> list[str]:
    reads_complex = PETSCCONF.is_file() and "define PETSC_USE_COMPLEX " in PETSCCONF.read_text()
    with INDEX.open() as index:
        return [
            f"{kind}={row['name']}"
            for row in csv.DictReader(index, delimiter="\t")
            if (row["field"] != "complex" or reads_complex) and row["superlu_backward_error"] not in ("singular", "-")
            for kind in kinds_of(row)
        ]


def figure(*keys: str) -> Figure:
    return lambda record: sum(record.get(key, math.nan) for key in keys)


def worst(suffix: str) -> Figure:
    """Over the kinds of solve that ran; infinite if the plain one did not."""
    return lambda record: max(record.get(mode + suffix, math.inf if mode == "solve" else 0) for mode in MODES) if record else math.nan


FIRST = figure("analyse", "first_factor", "first_solve")
AGAIN = figure("factor", "solve")
PHASES = {
    "analyse": figure("analyse"),
    "first factor": figure("first_factor"),
    "factor": figure("factor"),
    "solve": figure("solve"),
    "transposed solve": figure("transposed"),
    "many right-hand sides": figure("many"),
    "first solve (analyse + first factor + solve)": FIRST,
}


def is_right(record: Record) -> bool:
    error, residual = (worst(suffix)(record) / rounding(record) for suffix in ("_error", "_residual"))
    return not record["failure"] and error <= MAX_ERROR and residual <= MAX_RESIDUAL


def floor(case: str, phase: str, salvo: Record, card: Record) -> float:
    """The larger of bytes over the read bandwidth and flops over the GEMM rate."""
    if not card or salvo.get("backend") != "cuda" or "analyse" in phase:
        return math.nan
    if "factor" in phase:
        size, flops = scalar_bytes(salvo) * (salvo["entries"] + salvo["nonzeros"]), salvo["flops"]
    else:
        entries = salvo["entries"] * (1 if case.startswith("lu=") else 2)  # one triangle serves both sweeps
        columns = salvo["columns"] if "sides" in phase else 1
        size, flops = scalar_bytes(salvo) * (entries + 2 * columns * salvo["n"]), 2 * salvo.get("parts", 1) ** 2 * entries * columns
    return float(max(size / card["bandwidth"], flops / card["flop_rate"]))


def show(value: float, form: str) -> str:
    return "-" if math.isnan(value) else form.format(value)


def ms(seconds: float) -> str:
    return show(1e3 * seconds, "{:.0f}" if seconds >= 0.1 else "{:.3g}")


def print_table(title: str, header: list[str], lines: list[list[str]]) -> None:
    """Columns with no figures are left out."""
    kept = [column for column in zip(header, *lines, strict=True) if any(cell not in ("-", "") for cell in column[1:])]
    widths = [max(map(len, column)) for column in kept]
    print(f"\n{title}")
    for first, *rest in zip(*kept, strict=True):
        print(first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)), sep="  ")


def summary(ratios: list[float]) -> str:
    known = [ratio for ratio in ratios if not math.isnan(ratio)]
    return f"{statistics.geometric_mean(known):.2f}x (least {min(known):.2f}x, {len(known)} rows)" if known else "-"


def peer(row: Row, name: str) -> Record:
    """cuDSS with matching and refinement stands in where it was run, which is where its defaults are wrong."""
    return row.get(f"{name}+", row.get(name, {}))


def label(case: str, row: Row) -> str:
    return case.replace("=", " ", 1) + " *" * ("cudss+" in row and "cudss" in row)


def named(phase: str, rows: dict[str, Row]) -> str:
    counts = {str(record["columns"]) for row in rows.values() for record in row.values()}
    return phase.replace("many", " or ".join(sorted(counts)))


def print_speed(rows: dict[str, Row], card: Record) -> None:
    lines = []
    for case, row in rows.items():
        salvo, cudss, mumps = (peer(row, name) for name in ("salvo", "cudss", "mumps"))
        entries, peak, size = figure("entries")(salvo), figure("peak")(salvo), scalar_bytes(salvo)
        lines.append(
            [label(case, row), str(next(iter(row.values()))["n"]), salvo.get("backend", "-")]
            + [show(value, "{:.1e}") for value in (entries, figure("entries")(cudss), figure("flops")(salvo))]
            + [show(peak / 1e6, "{:.0f}"), show((peak - (size + 4) * figure("nonzeros")(salvo)) / (size * entries), "{:.2f}")]
            + [show(figure("peak")(cudss) / 1e6, "{:.0f}")]
            + [show(worst("_error")(record), "{:.0e}") for record in (salvo, cudss, mumps)]
        )
    header = ["case", "n", "back end", "entries", "cuDSS's", "flops", "peak MB", "/ factors", "cuDSS's", "error", "cuDSS's", "MUMPS's"]
    print_table("Factors, peak memory and the worst backward error (*: cuDSS with matching and refinement)", header, lines)

    groups: dict[str, Callable[[str, Record], bool]] = {
        "all rows": lambda case, salvo: True,
        "LU rows": lambda case, salvo: case.startswith("lu="),
        "n >= 100,000": lambda case, salvo: salvo.get("n", 0) >= 100_000,
    }
    means = []
    for phase, time in PHASES.items():
        lines = []
        for case, row in rows.items():
            own = time(peer(row, "salvo"))
            least = floor(case, phase, peer(row, "salvo"), card)
            lines.append([label(case, row), ms(own), ms(least), show(own / least, "{:.2f}x")])
            for other in (time(peer(row, name)) for name in PEERS):
                lines[-1] += [ms(other), show(other / own, "{:.2f}x")]
        header = ["case", "Salvo", "floor", "Salvo / floor", *(cell for title in PEERS.values() for cell in (title, "/ Salvo"))]
        print_table(f"{named(phase, rows)}, ms", header, lines)
        for name, title in PEERS.items():
            ratios = {case: time(peer(row, name)) / time(peer(row, "salvo")) for case, row in rows.items()}
            cells = [summary([ratios[case] for case in rows if holds(case, peer(rows[case], "salvo"))]) for holds in groups.values()]
            means += [[f"{title} / Salvo: {named(phase, rows).split(' (')[0]}", *cells]] * (cells[0] != "-")
    if means:
        print_table("Geometric means", ["ratio", *groups], sorted(means, key=lambda line: line[0][0].lower()))


def print_accuracy(rows: dict[str, Row]) -> None:
    solvers = {"salvo": "Salvo", "cudss": "cuDSS", "mumps": "MUMPS"}
    times = {"refactor + solve": AGAIN, "first solve": FIRST}
    lines = [
        [label(case, row), peer(row, "salvo").get("backend", "-")]
        + [show(worst("_error")(peer(row, name)), "{:.0e}") for name in solvers]
        + [ms(time(peer(row, name))) for time in times.values() for name in solvers]
        for case, row in rows.items()
    ]
    header = ["case", "back end", *(f"{title} {what}" for what in ("error", "again", "first") for title in solvers.values())]
    title = "Worst backward error; ms to refactor and solve again, and for the first solve (cuDSS with matching and refinement)"
    print_table(title, header, lines)
    for name, title in solvers.items():
        errors = [peer(row, name).get("solve_error", math.inf) for row in rows.values() if peer(row, name)]
        if not errors:
            continue
        scale = max(rounding(peer(row, name)) for row in rows.values())
        good, bad = MAX_ERROR * scale, 1e-8 * math.sqrt(scale)
        print(f"{title}: MatSolve's error is at most {good:.0e} on {sum(error <= good for error in errors)} of {len(errors)}, ", end="")
        print(f"over {bad:.0e} or failed on {sum(error > bad for error in errors)}")
        for phase, time in times.items() if name != "salvo" else ():
            print(f"  {title} / Salvo, {phase}:", summary([time(peer(row, name)) / time(peer(row, "salvo")) for row in rows.values()]))


def print_small(rows: dict[str, Row]) -> None:
    """MUMPS is timed with host operands only, which flatters it beside CUDA ones."""
    operands = {"salvo-host": "host operands", "salvo": "CUDA operands"}
    rivals = {"salvo-host": ("petsc", "mumps"), "salvo": ("petsc-cuda", "mumps")}
    lines, ratios = [], {name: list[float]() for name in operands}
    for case, row in rows.items():
        others, n = {name: AGAIN(peer(row, name)) for name in ("petsc", "petsc-cuda", "mumps")}, next(iter(row.values()))["n"]
        lines.append([label(case, row), str(n), *map(ms, others.values())])
        for name in operands:
            own = AGAIN(peer(row, name))
            best = min((others[rival] for rival in rivals[name] if not math.isnan(others[rival])), default=math.nan)
            lines[-1] += [ms(own), peer(row, name).get("backend", "-"), show(best / own, "{:.2f}x")]
            ratios[name] += [best / own] * (n >= 1000)
    header = ["case", "n", "PETSc", "with CUDA operands", "MUMPS"]
    header += [cell for title in operands.values() for cell in (title, "back end", "better peer / Salvo")]
    print_table("Factor + solve, ms: the host's solvers, and Salvo by where its operands live", header, lines)
    for name, title in operands.items():
        if summary(ratios[name]) != "-":
            print(f"Better peer / Salvo with {title}, from 1,000 unknowns up: {summary(ratios[name])}")


def plot(rows: dict[str, Row], card: Record, path: Path) -> None:
    pyplot, ticker = (importlib.import_module(f"matplotlib.{name}") for name in ("pyplot", "ticker"))
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "salvo", "font.size": 9})
    phases = {"factor": ("o", "#1f6fb4"), "solve": ("s", "#e0801a"), "many right-hand sides": ("^", "#3a9a5c")}
    drawing, axes = pyplot.subplots(figsize=(7.5, 1.3 + 0.27 * len(rows)), layout="constrained")
    for phase, (marker, color) in phases.items():
        ratios = [PHASES[phase](peer(row, "cudss")) / PHASES[phase](peer(row, "salvo")) for row in rows.values()]
        axes.plot(ratios, range(len(rows)), marker, color=color, alpha=0.85, label=f"{named(phase, rows)}: {summary(ratios).split()[0]}")
    axes.axvline(1, color="0.3", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 3, 5)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_xlabel("cuDSS's time over Salvo's" + (f", on an {card['card']}" if card else ""))
    axes.set_yticks(range(len(rows)), [label(case, row) for case, row in rows.items()])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(color="0.9")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.legend(title="Geometric means", loc="lower center", bbox_to_anchor=(0.5, 1), ncol=3, frameon=False)
    drawing.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)


def run_process(command: list[str], table: str) -> list[Record]:
    env = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self", **os.environ}
    env.setdefault("CUDSS_JIT_CACHE_DIR", str(Path(command[0]).resolve().parents[2] / "cudss-kernels"))
    records = []
    with (
        tempfile.TemporaryDirectory() as own,  # or Open MPI's processes would make and remove the same folder
        subprocess.Popen(command, env={**env, "TMPDIR": own}, stdout=subprocess.PIPE, encoding="utf-8", errors="replace") as process,
    ):
        for line in process.stdout or ():
            if not line.startswith('{"'):
                print(line, end="")
                continue
            record = {"table": table, **json.loads(line)}
            records.append(record)
            if "case" in record and table == "speed":
                factor, solve = (ms(figure(key)(record)) for key in ("factor", "solve"))
                print(f"  {record['case']} {record['solver']}: factor {factor} ms, solve {solve} ms", file=sys.stderr, flush=True)
    if process.returncode:
        records.append({"crash": f"exit status {process.returncode} from {' '.join(command)}"})
    return records


def choose_cases(args: argparse.Namespace) -> dict[str, list[str]]:
    if args.cases:
        named = {"small": SMALL + COLLECTED, "large": LARGE, "indefinite": INDEFINITE, "shapes": SHAPES, "helmholtz": HELMHOLTZ}
        words = args.cases.split(",")
        cases = [case for word in words for case in named.get(word, [word if "=" in word else f"lu={word}"])]
        return {(args.tables or "speed").split(",")[0]: cases}
    if not INDEX.is_file():
        print(f"No matrices in {INDEX.parent} (SALVO_MATRICES): their rows are left out.")
    if not GPU:
        print("No GPU: the rows of over 100,000 unknowns are left out; -cases large runs them.")
    cases_of = {"speed": SMALL + LARGE * GPU + COLLECTED * INDEX.is_file(), "accuracy": solvable_matrices() if INDEX.is_file() else []}
    cases_of["small"] = CROSSOVER
    return {table: cases_of[table] for table in (args.tables or ",".join(SOLVERS)).split(",")}


def choose_solvers(asked: str | None, table: str) -> str:
    """Each table takes those of the solvers that it has columns for."""
    names = (asked or SOLVERS[table]).split(",")
    if table == "small":
        names = [name for name in names if not name.startswith("cudss") and (GPU or name != "salvo")] + ["salvo-host"] * ("salvo" in names)
        names += ["petsc-cuda"] * (GPU and "petsc" in names)
    elif table == "accuracy":
        names = ["cudss+" if name == "cudss" else name for name in names if name != "petsc"]
    return ",".join(names)


def measure(args: argparse.Namespace, options: list[str], tables: dict[str, list[str]]) -> list[Record]:
    """Each generated case that may be large gets a process; the others of a table share one."""
    jobs = []
    with tempfile.NamedTemporaryFile() as lock:
        for table, cases in tables.items():
            alone = [[case] for case in cases if ":" in case and case not in SMALL + CROSSOVER]
            solvers = choose_solvers(args.solvers, table)
            extra = (
                ["-columns", str(COLUMNS)] if table == "speed" else ["-columns", "2", "-seconds", "0.03" if table == "small" else "0.01"]
            )
            groups = [group for group in ([case for case in cases if [case] not in alone], *alone) if group]
            for k, group in enumerate(groups):
                card = ["-card"] * (table == "speed" and k == 0)
                command = [args.program, "-cases", ",".join(group), "-solvers", solvers, "-lock", lock.name, *card, *extra]
                jobs.append(([*command, "-options_left", "0", *options], table))
        with ThreadPoolExecutor(max(len(jobs), 1) if args.parallel else 1) as pool:
            return [record for records in pool.map(lambda job: run_process(*job), jobs) for record in records]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, add_help=False)
    parser.add_argument("program", nargs="?")
    parser.add_argument("-help", action="help")
    parser.add_argument("-cases", help="[lu=|cholesky=|ldlt=]MATRIX, or small, large, indefinite, shapes or helmholtz, separated by commas")
    parser.add_argument("-tables", help="speed, accuracy or small, separated by commas")
    parser.add_argument("-solvers", help="salvo, cudss, cudss+, mumps or petsc, separated by commas")
    parser.add_argument("-parallel", action="store_true", help="overlap the generation and checking of large cases")
    parser.add_argument("-save", type=Path, help="write the measurements to this JSON file")
    parser.add_argument("-load", type=Path, nargs="+", action="extend", help="run nothing and read these; the later measurement counts")
    parser.add_argument("-plot", type=Path, help="draw cuDSS's times over Salvo's into this SVG file; needs matplotlib")
    args, options = parser.parse_known_args()
    if unknown := set((args.solvers or "salvo").split(",")) - {"salvo", "cudss+", *PEERS}:
        parser.error(f"unknown solvers: {', '.join(unknown)}")
    if unknown := set((args.tables or "speed").split(",")) - set(SOLVERS):
        parser.error(f"unknown tables: {', '.join(unknown)}")
    if not args.program and not args.load:
        parser.error("name the program, or files to -load")
    if args.plot and not importlib.util.find_spec("matplotlib"):
        parser.error("-plot needs matplotlib")
    return args, options


def load(paths: list[Path]) -> list[Record]:
    """A solver's later measurement of a case takes the place of its earlier one."""
    records = [record for path in paths for record in json.loads(path.read_text())]
    return list({(r["table"], r["case"], r["solver"]) if "case" in r else k: r for k, r in enumerate(records)}.values())


def rows_of(records: list[Record], table: str, order: list[str]) -> dict[str, Row]:
    rows: dict[str, Row] = {case: {} for case in order}
    for record in records:
        if "case" in record and record["table"] == table:
            rows.setdefault(record["case"], {})[record["solver"]] = record
    return {case: row for case, row in rows.items() if row}


def main() -> int:
    args, options = parse_arguments()
    if args.load:
        tables = {table: SMALL + LARGE + COLLECTED if table == "speed" else [] for table in (args.tables or ",".join(SOLVERS)).split(",")}
        records = load(args.load)
    else:
        tables = choose_cases(args)
        records = measure(args, options, tables)
    if args.save:
        args.save.write_text(json.dumps(records, indent=1))

    card = next((record for record in reversed(records) if "card" in record), {})
    if card:
        print(f"{card['card']}: reads {card['bandwidth'] / 1e9:.0f} GB/s, GEMM {card['flop_rate'] / 1e12:.1f} TFLOP/s")
    printers: dict[str, Callable[[dict[str, Row]], None]] = {
        "speed": lambda rows: print_speed(rows, card),
        "accuracy": print_accuracy,
        "small": print_small,
    }
    for table, cases in tables.items():
        if rows := rows_of(records, table, cases):
            printers[table](rows)
    compared = {case: row for case, row in rows_of(records, "speed", tables.get("speed", [])).items() if peer(row, "cudss")}
    if args.plot and compared:
        plot(compared, card, args.plot)

    notes = [f"{r['solver'].rstrip('+')} was not found: {r['absence']}" for r in records if "absence" in r]
    notes += [f"{r['solver']} failed on {r['case']}: {r['failure']}" for r in records if r.get("failure")]
    faults = [record["crash"] for record in records if "crash" in record]
    faults += ["Nothing to plot: cuDSS is in no row of the speed table"] * bool(args.plot and not compared)
    faults += [
        f"Salvo misses its accuracy on {r['case']}: backward error {worst('_error')(r):.1e}, residual {worst('_residual')(r):.1e}"
        for r in records
        if "case" in r and r["solver"].startswith("salvo") and not is_right(r)
    ]
    print("", *dict.fromkeys(notes + faults), sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
