static const char help[] = "Times dense batches against cuBLAS, and PCSALVO against PETSc's block preconditioners and cuDSS's batches.\n"
                           "  -sizes 8,16,32,64,128,256 -entries 67108864 -side 1000 -block_sides 32,7\n";

#include <cublas_v2.h>
#include <petsc/private/petscimpl.h>
#include <batch.h>
#include <blocks.h>
#include "support/compare.h"
#include "support/peer.h"

enum { SAMPLES = 7 };

#define CallCUDA(...) PetscCheck(!(__VA_ARGS__), PETSC_COMM_SELF, PETSC_ERR_GPU, #__VA_ARGS__ " failed")

typedef struct {
  DenseBatch    *d;
  cublasHandle_t handle;
  double       **matrices, **vectors;
  int           *pivots, *info;
} Cublas;

static PetscErrorCode ListPointers(Vec v, PetscInt count, PetscInt stride, double ***onDevice)
{
  double *first, **pointers;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(count, &pointers));
  PetscCall(VecGetArrayAndMemType(v, &first, NULL));
  for (PetscInt k = 0; k < count; k++) pointers[k] = first + k * stride;
  PetscCall(VecRestoreArrayAndMemType(v, &first));
  CallCUDA(cudaMalloc((void **)onDevice, count * sizeof(*pointers)));
  CallCUDA(cudaMemcpy(*onDevice, pointers, count * sizeof(*pointers), cudaMemcpyHostToDevice));
  PetscCall(PetscFree(pointers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CublasFactor(void *context)
{
  const Cublas *c = context;
  const int     n = (int)c->d->sizes[0];

  return cublasDgetrfBatched(c->handle, n, c->matrices, n, c->pivots, c->info, (int)c->d->count) ? PETSC_ERR_GPU : PETSC_SUCCESS;
}

static PetscErrorCode CublasSolve(void *context)
{
  const Cublas *c = context;
  const int     n = (int)c->d->sizes[0];
  int           info;

  return cublasDgetrsBatched(c->handle, CUBLAS_OP_N, n, 1, (const double *const *)c->matrices, n, c->pivots, c->vectors, n, &info,
                             (int)c->d->count)
             ? PETSC_ERR_GPU
             : PETSC_SUCCESS;
}

static PetscErrorCode SalvoSolve(void *d)
{
  return DenseBatchSolve(d, PETSC_FALSE, PETSC_FALSE);
}

/* The median in microseconds of a call that overwrites to, which is copied from from before each. */
static PetscErrorCode TimeInPlace(PetscErrorCode (*call)(void *), void *context, Vec from, Vec to, double *microseconds)
{
  PetscReal samples[SAMPLES];

  PetscFunctionBeginUser;
  for (int k = 0; k < SAMPLES; k++) {
    PetscCall(VecCopy(from, to));
    PetscCall(CompareTimeOnce(call, context, &samples[k]));
  }
  PetscCall(PetscSortReal(SAMPLES, samples));
  *microseconds = samples[SAMPLES / 2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeCublas(DenseBatch *d, double times[2])
{
  Cublas c = {.d = d};

  PetscFunctionBeginUser;
  CallCUDA(cublasCreate(&c.handle));
  CallCUDA(cudaMalloc((void **)&c.pivots, (d->rows + d->count) * sizeof(int)));
  c.info = c.pivots + d->rows;
  PetscCall(ListPointers(d->factors, d->count, PetscSqr(d->sizes[0]), &c.matrices));
  PetscCall(ListPointers(d->x, d->count, d->sizes[0], &c.vectors));
  PetscCall(TimeInPlace(CublasFactor, &c, d->matrices, d->factors, &times[0]));
  PetscCall(TimeInPlace(CublasSolve, &c, d->b, d->x, &times[1]));
  CallCUDA(cudaFree(c.matrices) || cudaFree(c.vectors) || cudaFree(c.pivots) || cublasDestroy(c.handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* cuBLAS has no batch of mixed sizes. */
static PetscErrorCode DenseRow(PetscInt kinds, const PetscInt sizes[], PetscInt entries, const Card *card, Ratios ratios[2])
{
  double     own[2], peer[2], squares = 0;
  PetscReal *errors;
  DenseBatch d;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < kinds; k++) squares += (double)PetscSqr(sizes[k]) / (double)kinds;
  PetscCall(DenseBatchCreate(VECCUDA, (PetscInt)((double)entries / squares), kinds, sizes, 1, &d));
  if (kinds == 1) PetscCall(TimeCublas(&d, peer));
  PetscCall(TimeInPlace(DenseBatchFactor, &d, d.matrices, d.factors, &own[0]));
  PetscCall(TimeInPlace(SalvoSolve, &d, d.b, d.x, &own[1]));
  PetscCall(PetscMalloc1(d.count, &errors));
  PetscCall(DenseBatchMeasure(&d, PETSC_FALSE, errors));
  for (PetscInt k = 0; k < d.count; k++)
    PetscCheck(errors[k] <= 1e-14, PETSC_COMM_SELF, PETSC_ERR_PLIB, "A backward error of %g", errors[k]);
  printf("%5d%s %9d %8.0f %8.0f %8.0f", (int)sizes[kinds - 1], kinds > 1 ? "*" : " ", (int)d.count,
         1e6 * 16 * (double)entries / card->bandwidth, own[0], own[1]);
  for (int k = 0; kinds == 1 && k < 2; k++) printf(" %8.0f %6.2fx", peer[k], RatiosAdd(&ratios[k], peer[k], own[k]));
  printf("\n");
  PetscCall(PetscFree(errors));
  PetscCall(DenseBatchDestroy(&d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  PetscCall(VectorsCompare("An application", x[1], x[0], 1e-11));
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
  PetscCheck(accuracy.backwardError <= 1e-14, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s's solution is wrong", name);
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
  PetscInt  sizes[LIST] = {8, 16, 32, 64, 128, 256}, sizeCount = 6, entries = 1 << 26, side = 1000;
  PetscInt  blockSides[LIST] = {32, 7}, blockSideCount = 2;
  Ratios    ratios[] = {{.name = "factor, against cublasDgetrfBatched"}, {.name = "solve, against cublasDgetrsBatched"}};
  PetscBool present;
  Card      card;
  char      workload[32];

  PetscCall(CompareBegin(&argc, &argv, help, &card, &present));
  PetscCall(CompareGetList("-sizes", sizes, &sizeCount));
  PetscCall(CompareGetList("-block_sides", blockSides, &blockSideCount));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-entries", &entries, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-side", &side, NULL));
  PetscCall(PetscSNPrintf(workload, sizeof(workload), "convdiff2d:%d", (int)side));
  if (present && entries) {
    printf("Dense batches, microseconds (*: all the sizes in turn)\n size      count    floor   factor    solve   cuBLAS factor    cuBLAS "
           "solve\n");
    for (PetscInt k = 0; k < sizeCount; k++) PetscCall(DenseRow(1, &sizes[k], entries, &card, ratios));
    if (sizeCount > 1) PetscCall(DenseRow(sizeCount, sizes, entries, &card, ratios));
    PetscCall(RatiosPrint(ratios, 2));
  }

  const BlockCase cases[] = {{.workload = workload, PCVPBJACOBI, -3},
                             {.workload = workload, PCVPBJACOBI, -8},
                             {.workload = workload, PCVPBJACOBI, 27},
                             {.workload = workload, PCBJACOBI, side},
                             {.workload = workload, PCASM, side, 1}};

  if (present && side) printf("%s, microseconds: Salvo, PETSc and the ratio, for the first set-up, a later one and PCApply\n", workload);
  for (size_t k = 0; present && side && k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) PetscCall(PreconditionerRow(&cases[k]));
  for (PetscInt k = 0; present && k < blockSideCount; k++) PetscCall(CopiesRows(blockSides[k], 1024000));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

TEST*/
