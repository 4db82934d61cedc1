static const char help[] = "Times PCSALVO against PETSc's block preconditioners with CUDA types, and against cuDSS's batches.\n"
                           "  -side 1000 -block_sides 32,7\n";

#include <petsc/private/petscimpl.h>
#include <blocks.h>
#include "support/compare.h"
#include "support/peer.h"

typedef struct {
  KSP ksp;
  PC  pc;
  Vec b, x;
} Preconditioner;

static PetscErrorCode SetUp(void *context)
{
  const Preconditioner *p = context;

  PetscFunctionBeginUser;
  PetscCall(PCSetUp(p->pc));
  PetscCall(PCSetUpOnBlocks(p->pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(void *context)
{
  const Preconditioner *p = context;

  return PCApply(p->pc, p->b, p->x);
}

/* The first set-up, one after the values have changed on the GPU, and an application. */
static PetscErrorCode TimePreconditioner(const BlockCase *c, PetscBool salvo, double times[3], Vec *x)
{
  Preconditioner p;
  Mat            A;

  PetscFunctionBeginUser;
  PetscCall(CompareUseSalvo(salvo));
  PetscCall(BlockCaseCreateMatrix(c, MATAIJCUSPARSE, &A));
  PetscCall(MatCreateVecs(A, &p.x, &p.b));
  PetscCall(RandomFillVec(p.b, 1));
  PetscCall(MatMult(A, p.b, p.x));
  PetscCall(BlockCaseCreateSolver(c, A, salvo, &p.ksp));
  PetscCall(KSPGetPC(p.ksp, &p.pc));
  PetscCall(CompareTimeOnce(SetUp, &p, &times[0]));
  PetscCall(MatScale(A, 2));
  PetscCall(CompareTimeOnce(SetUp, &p, &times[1]));
  PetscCall(TimeMedian(Apply, &p, 1, 0.02, &times[2]));
  times[2] *= 1e6;
  *x = p.x;
  PetscCall(KSPDestroy(&p.ksp));
  PetscCall(VecDestroy(&p.b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PreconditionerRow(const BlockCase *c)
{
  double times[2][3];
  Vec    x[2];

  PetscFunctionBeginUser;
  for (int salvo = 0; salvo < 2; salvo++) PetscCall(TimePreconditioner(c, salvo, times[salvo], &x[salvo]));
  PetscCall(VectorsCompare("An application", x[1], x[0], ROUNDING(1e-11)));
  printf("%-10s %6d %d", c->peer, (int)c->blocks, (int)c->overlap);
  for (int k = 0; k < 3; k++) printf(" %9.0f %9.0f %7.2fx", times[1][k], times[0][k], times[0][k] / times[1][k]);
  printf("\n");
  fflush(stdout);
  for (int salvo = 0; salvo < 2; salvo++) PetscCall(VecDestroy(&x[salvo]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies of a grid's operator, each with a diagonal of its own. */
static PetscErrorCode CreateCopies(PetscInt side, PetscInt count, Mat *A)
{
  const PetscInt *start, *column, n = side * side;
  PetscScalar    *values;
  char            name[32];
  Mat             block;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(name, sizeof(name), "convdiff2d:%d", (int)side));
  PetscCall(WorkloadCreate(name, &block));
  PetscCall(MatSeqAIJGetCSRAndMemType(block, &start, &column, &values, NULL));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, count * n, count * n, 5, NULL, A));
  for (PetscInt row = 0; row < count * n; row++) {
    uint64_t       state = (uint64_t)row;
    const PetscInt i = row % n;

    for (PetscInt e = start[i]; e < start[i + 1]; e++)
      PetscCall(MatSetValue(*A, row, row - i + column[e], values[e] + (column[e] == i) * RandomUniform(&state), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatDestroy(&block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Peer *peer;
  void       *solver;
} PeerRun;

static PetscErrorCode SolvePlain(void *context)
{
  const PeerRun *run = context;

  return run->peer->solve(run->solver, SOLVE_PLAIN);
}

static PetscErrorCode PrintCopies(const char *name, const Problem *problem, Mat X, const double seconds[3])
{
  Accuracy accuracy;

  PetscFunctionBeginUser;
  PetscCall(AccuracyMeasureColumns(problem->A, PETSC_FALSE, X, problem->B[SOLVE_PLAIN], &accuracy));
  printf("  %-14s %9.0f %9.0f %9.0f %9.0e\n", name, 1e6 * seconds[0], 1e6 * seconds[1], 1e6 * seconds[2], accuracy.backwardError);
  fflush(stdout);
  PetscCheck(accuracy.backwardError <= ROUNDING(1e-14), PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s's solution is wrong", name);
  PetscCall(MatZeroEntries(X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpAgain(void *context)
{
  const Preconditioner *p = context;
  Mat                   A;

  PetscFunctionBeginUser;
  PetscCall(PCGetOperators(p->pc, &A, NULL));
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  PetscCall(PCSetUp(p->pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeCopiesByPC(const Problem *problem, Mat X)
{
  Preconditioner p;
  double         seconds[3];
  Mat            A;
  Vec            x;

  PetscFunctionBeginUser;
  PetscCall(CompareCreateMatrix(problem->A, &A));
  PetscCall(MatCreateVecs(A, &p.x, &p.b));
  PetscCall(MatGetColumnVector(problem->B[SOLVE_PLAIN], p.b, 0));
  PetscCall(BlockCaseCreateSolver(&(BlockCase){.peer = PCBJACOBI, problem->blocks}, A, PETSC_TRUE, &p.ksp));
  PetscCall(KSPGetPC(p.ksp, &p.pc));
  PetscCall(TimeOnce(SetUp, &p, &seconds[0]));
  PetscCall(TimeMedian(SetUpAgain, &p, 1, 0.05, &seconds[1]));
  PetscCall(TimeMedian(Apply, &p, 1, 0.05, &seconds[2]));
  PetscCall(MatDenseGetColumnVecWrite(X, 0, &x));
  PetscCall(VecCopy(p.x, x));
  PetscCall(MatDenseRestoreColumnVecWrite(X, 0, &x));
  PetscCall(PrintCopies("PCSALVO", problem, X, seconds));
  PetscCall(KSPDestroy(&p.ksp));
  PetscCall(VecDestroy(&p.b));
  PetscCall(VecDestroy(&p.x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The direct solvers salvo and cudss take the copies as one matrix. */
static PetscErrorCode CopiesRows(PetscInt side, PetscInt rows)
{
  const Peer *const peers[] = {&peerSalvo, &peerCudss, &peerCudssUniform, &peerCudssBatch};
  Problem           problem = {.blocks = rows / (side * side)};
  Mat               X;

  PetscFunctionBeginUser;
  PetscCall(CreateCopies(side, problem.blocks, &problem.A));
  PetscCall(SystemCreate(problem.A, PETSC_FALSE, 1, &X, &problem.B[SOLVE_PLAIN]));
  problem.B[SOLVE_MANY] = problem.B[SOLVE_TRANSPOSED] = problem.B[SOLVE_PLAIN];
  printf("%d blocks of %d rows, microseconds: analysis with the first factorization, a later one, a solve; backward error\n",
         (int)problem.blocks, (int)(side * side));
  PetscCall(TimeCopiesByPC(&problem, X));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(peers); k++) {
    PeerRun     run = {peers[k], NULL};
    const char *absence;
    double      seconds[3];

    PetscCall(run.peer->find(&absence));
    if (absence) printf("  %s was not found: %s\n", run.peer->name, absence);
    if (absence) continue;
    PetscCall(run.peer->create(run.peer->name, &problem, &run.solver));
    PetscCall(TimeOnce(run.peer->analyse, run.solver, &seconds[0]));
    PetscCall(TimeOnce(run.peer->factor, run.solver, &seconds[1]));
    seconds[0] += seconds[1];
    PetscCall(TimeMedian(run.peer->factor, run.solver, 1, 0.05, &seconds[1]));
    PetscCall(TimeMedian(SolvePlain, &run, 1, 0.05, &seconds[2]));
    PetscCall(run.peer->fetch(run.solver, SOLVE_PLAIN, X));
    PetscCall(run.peer->destroy(run.solver));
    PetscCall(PrintCopies(run.peer->name, &problem, X, seconds));
  }
  PetscCall(MatDestroy(&problem.A));
  PetscCall(MatDestroy(&problem.B[SOLVE_PLAIN]));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  side = 1000, blockSides[LIST] = {32, 7}, count = 2;
  PetscBool present;
  Card      card;
  char      workload[32];

  PetscCall(CompareBegin(&argc, &argv, help, &card, &present));
  if (!present) return PetscFinalize();
  PetscCall(CompareGetList("-block_sides", blockSides, &count));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-side", &side, NULL));
  PetscCall(PetscSNPrintf(workload, sizeof(workload), "convdiff2d:%d", (int)side));

  const BlockCase cases[] = {{.workload = workload, PCVPBJACOBI, -3},
                             {.workload = workload, PCVPBJACOBI, -8},
                             {.workload = workload, PCVPBJACOBI, 27},
                             {.workload = workload, PCBJACOBI, side},
                             {.workload = workload, PCASM, side, 1}};

  printf("%s: Salvo, PETSc and the ratio, for the first set-up, a later one and PCApply\n", workload);
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) PetscCall(PreconditionerRow(&cases[k]));
  for (PetscInt k = 0; k < count; k++) PetscCall(CopiesRows(blockSides[k], 1024000));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

TEST*/
