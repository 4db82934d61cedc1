static const char help[] = "Times sparse direct solvers and prints one line of JSON for each; solver.py makes the tables.\n\
  -cases KIND=MATRIX,...  lu, cholesky or ldlt, and a workload's name or a file\n\
  -solvers NAME,...       salvo, salvo-host (with host operands), cudss, cudss+ (with matching and refinement), mumps, petsc,\n\
                          petsc-cuda (with CUDA operands)\n\
  -columns N              the number of right-hand sides solved together\n\
  -seconds S              how long each repeated call is sampled\n\
  -mumps_max_rows N       MUMPS and PETSc sit out larger cases\n\
  -host_operands          gives Salvo host matrices and vectors\n\
  -lock FILE              takes turns with the other processes that name this file\n\
  -card                   measures the card's bandwidth and GEMM rate\n\n";

#include <fcntl.h>
#include <sys/file.h>
#include "support/peer.h"

enum { MAX_CASES = 256 };

static const Peer *const peers[] = {&peerSalvo, &peerSalvoHost, &peerCudss, &peerCudssRefined, &peerMumps, &peerPetsc, &peerPetscCuda};
static const char *const kinds[] = {"lu", "cholesky", "ldlt"};
static const char *const modes[] = {"solve", "many", "transposed"};

/* Past this backward error cuDSS's defaults count as wrong. */
static const double wrong = ROUNDING(1e-12);

typedef struct {
  PetscBool chosen[PETSC_STATIC_ARRAY_LENGTH(peers)];
  PetscInt  columns, mumpsMaxRows;
  PetscReal seconds;
  int       lock; /* a descriptor, or -1 */
} Settings;

typedef struct {
  const Peer *peer;
  void       *solver;
  SolveMode   mode;
  double      analyse, firstFactor, firstSolve, factor, solve[SOLVE_MODES]; /* NAN until measured */
  Mat         X[SOLVE_MODES];
  PeerReport  report;
  char        failure[256];
} Run;

/* Untimed work shares the machine with other processes (LOCK_SH). What is timed has it alone (LOCK_EX). */
static PetscErrorCode Lock(const Settings *settings, int how)
{
  PetscFunctionBeginUser;
  PetscCheck(settings->lock < 0 || !flock(settings->lock, how), PETSC_COMM_SELF, PETSC_ERR_SYS, "flock failed");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveOnce(void *context)
{
  const Run *run = context;

  return run->peer->solve(run->solver, run->mode);
}

static PetscErrorCode Measure(const Settings *settings, const Problem *problem, PetscBool warmUp, Run *run)
{
  const Peer  *peer = run->peer;
  const int    timed = warmUp ? LOCK_SH : LOCK_EX;
  const double budget = warmUp ? 0 : settings->seconds;

  PetscFunctionBeginUser;
  PetscCall(Lock(settings, timed));
  PetscCall(peer->create(peer->name, problem, &run->solver));
  PetscCall(TimeOnce(peer->analyse, run->solver, &run->analyse));
  PetscCall(TimeOnce(peer->factor, run->solver, &run->firstFactor));
  PetscCall(TimeOnce(SolveOnce, run, &run->firstSolve));
  PetscCall(TimeMedian(peer->factor, run->solver, 1, budget, &run->factor));
  /* Before the work space for many right-hand sides, which the memory target leaves out. */
  PetscCall(peer->report(run->solver, &run->report));
  for (run->mode = 0; run->mode < SOLVE_MODES; run->mode++) {
    PetscCall(TimeMedian(SolveOnce, run, 1, budget / 2, &run->solve[run->mode]));
    PetscCall(peer->fetch(run->solver, run->mode, run->X[run->mode]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solver's failure is a result like any other. */
static PetscErrorCode NoteFailure(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code, PetscErrorType type,
                                  const char *message, void *context)
{
  Run *run = context;

  if (type == PETSC_ERROR_INITIAL && !run->failure[0]) snprintf(run->failure, sizeof run->failure, "%s", message ? message : function);
  return code;
}

static void PrintText(const char *key, const char *text)
{
  printf("\"%s\": \"", key);
  for (; *text; text++) printf(*text == '"' || *text == '\\' || (unsigned char)*text < ' ' ? "\\u%04x" : "%c", *text);
  printf("\", ");
}

static void PrintNumber(const char *key, const char *suffix, double value)
{
  if (isinf(value)) printf("\"%s%s\": Infinity, ", key, suffix);
  else if (!isnan(value)) printf("\"%s%s\": %.9g, ", key, suffix, value);
}

/* Checks the solutions and prints the run. */
static PetscErrorCode PrintRun(const char *name, const Problem *problem, const Run *run, double *backwardError)
{
  MatInfo  info;
  PetscInt n, columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(problem->B[SOLVE_MANY], &n, &columns));
  PetscCall(MatGetInfo(problem->A, MAT_LOCAL, &info));
  printf("{");
  PrintText("case", name);
  PrintText("solver", run->peer->name);
  PrintText("backend", run->report.backend);
  PrintText("failure", run->failure);
  PrintNumber("real_bytes", "", sizeof(PetscReal));
  PrintNumber("parts", "", SALVO_PARTS);
  PrintNumber("columns", "", (double)columns);
  PrintNumber("entries", "", run->report.entries);
  PrintNumber("flops", "", run->report.flops);
  PrintNumber("peak", "", run->report.peakBytes);
  PrintNumber("analyse", "", run->analyse);
  PrintNumber("first_factor", "", run->firstFactor);
  PrintNumber("first_solve", "", run->firstSolve);
  PrintNumber("factor", "", run->factor);
  *backwardError = INFINITY;
  for (SolveMode mode = 0; mode < SOLVE_MODES && !isnan(run->solve[mode]); mode++) {
    Accuracy accuracy;

    PetscCall(AccuracyMeasureColumns(problem->A, (PetscBool)(mode == SOLVE_TRANSPOSED), run->X[mode], problem->B[mode], &accuracy));
    PrintNumber(modes[mode], "", run->solve[mode]);
    PrintNumber(modes[mode], "_error", accuracy.backwardError);
    PrintNumber(modes[mode], "_residual", accuracy.residual);
    if (mode == SOLVE_PLAIN) *backwardError = accuracy.backwardError;
  }
  printf("\"n\": %" PetscInt_FMT ", \"nonzeros\": %.0f}\n", n, info.nz_used);
  fflush(stdout);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunPeer(const Settings *settings, const char *name, const Problem *problem, Mat X[], const Peer *peer, double *error)
{
  Run run = {peer, NULL, SOLVE_PLAIN, NAN, NAN, NAN, NAN, {NAN, NAN, NAN}, {X[0], X[1], X[2]}, {"", NAN, NAN, NAN}, ""};

  PetscFunctionBeginUser;
  PetscCall(PetscPushErrorHandler(NoteFailure, &run));
  if (Measure(settings, problem, (PetscBool)!name, &run) && !run.failure[0]) strcpy(run.failure, "failed");
  if (run.solver && peer->destroy(run.solver) && !run.failure[0]) strcpy(run.failure, "could not be destroyed");
  PetscCall(PetscPopErrorHandler());
  PetscCall(Lock(settings, LOCK_SH));
  if (name) PetscCall(PrintRun(name, problem, &run, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A warm-up loads each solver's code and prints nothing. */
static PetscErrorCode RunCase(const Settings *settings, const char *name, PetscBool warmUp)
{
  const char *matrix = strchr(name, '=');
  Problem     problem = {};
  Mat         X[SOLVE_MODES];
  PetscInt    n, columns;
  PetscBool   cudssWrong = PETSC_FALSE;

  PetscFunctionBeginUser;
  while (matrix && problem.kind <= KIND_LDLT && strncmp(name, kinds[problem.kind], matrix - name)) problem.kind++;
  PetscCheck(matrix && problem.kind <= KIND_LDLT, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s: expected lu=, cholesky= or ldlt= first", name);
  PetscCall(WorkloadCreateWithPhases(matrix + 1, (PetscBool)(problem.kind != KIND_LDLT), &problem.A));
  PetscCall(MatGetSize(problem.A, &n, &columns));
  PetscCheck(n == columns, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "%s is not square", name);
  for (SolveMode mode = 0; mode < SOLVE_MODES; mode++)
    PetscCall(SystemCreate(problem.A, (PetscBool)(mode == SOLVE_TRANSPOSED), mode == SOLVE_MANY ? settings->columns : 1, &X[mode],
                           &problem.B[mode]));
  for (size_t p = 0; p < PETSC_STATIC_ARRAY_LENGTH(peers); p++) {
    double error = 0;

    if (!settings->chosen[p] && !(peers[p] == &peerCudssRefined && cudssWrong)) continue;
    if ((peers[p] == &peerMumps || peers[p] == &peerPetsc || peers[p] == &peerPetscCuda) && n > settings->mumpsMaxRows) continue;
    PetscCall(RunPeer(settings, warmUp ? NULL : name, &problem, X, peers[p], &error));
    if (peers[p] == &peerCudss) cudssWrong = (PetscBool)(error > wrong);
  }
  for (SolveMode mode = 0; mode < SOLVE_MODES; mode++) {
    PetscCall(MatDestroy(&X[mode]));
    PetscCall(MatDestroy(&problem.B[mode]));
  }
  PetscCall(MatDestroy(&problem.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSettings(Settings *settings)
{
  char solvers[128] = "salvo,cudss,mumps", lock[PETSC_MAX_PATH_LEN] = "";

  PetscFunctionBeginUser;
  *settings = (Settings){.columns = 32, .mumpsMaxRows = 100000, .seconds = 0.1, .lock = -1};
  PetscCall(PetscOptionsGetString(NULL, NULL, "-solvers", solvers, sizeof solvers, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-columns", &settings->columns, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-mumps_max_rows", &settings->mumpsMaxRows, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-seconds", &settings->seconds, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-lock", lock, sizeof lock, NULL));
  if (lock[0]) settings->lock = open(lock, O_RDONLY | O_CLOEXEC);
  PetscCheck(!lock[0] || settings->lock >= 0, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "Cannot open %s", lock);
  PetscCall(Lock(settings, LOCK_SH));
  for (size_t p = 0; p < PETSC_STATIC_ARRAY_LENGTH(peers); p++) {
    const char *absence = NULL;

    PetscCall(PetscStrInList(peers[p]->name, solvers, ',', &settings->chosen[p]));
    if (settings->chosen[p]) PetscCall(peers[p]->find(&absence));
    if (!absence) continue;
    settings->chosen[p] = PETSC_FALSE;
    printf("{");
    PrintText("absence", absence);
    printf("\"solver\": \"%s\"}\n", peers[p]->name);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Settings  settings;
  char     *cases[MAX_CASES];
  PetscInt  count = MAX_CASES;
  PetscBool measureCard = PETSC_FALSE;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadSettings(&settings));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-cases", cases, &count, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-card", &measureCard, NULL));
  PetscCall(RunCase(&settings, "lu=convdiff3d:16", PETSC_TRUE));
  PetscCall(RunCase(&settings, "cholesky=poisson3d:16", PETSC_TRUE));
  if (SALVO_COMPLEX) PetscCall(RunCase(&settings, "ldlt=helmholtz3d:16", PETSC_TRUE));
  for (PetscInt k = 0; k < count; k++) {
    PetscLogStage stage;

    PetscCall(PetscLogStageGetId(cases[k], &stage));
    if (stage < 0) PetscCall(PetscLogStageRegister(cases[k], &stage));
    PetscCall(PetscLogStagePush(stage));
    PetscCall(RunCase(&settings, cases[k], PETSC_FALSE));
    PetscCall(PetscLogStagePop());
    PetscCall(PetscFree(cases[k]));
  }
  if (measureCard && DeviceIsPresent()) {
    Card card;

    PetscCall(Lock(&settings, LOCK_EX));
    PetscCall(CardMeasure(&card));
    printf("{\"card\": \"%s\", \"bandwidth\": %g, \"flop_rate\": %g}\n", card.name, card.bandwidth, card.flopRate);
  }
  /* Closing a CUDA context stalls the card, so the lock is kept until the process ends. */
  PetscCall(PetscFinalize());
  return 0;
}
