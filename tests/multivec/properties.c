static const char help[] = "Checks vector operations against extended precision, at seeded lengths, counts and mixes of operands.\n";

#include <salvo.h>
#include "events.h"
#include "wide.h"

enum { MOST = 140 };

/* Vectors with a host copy of their entries, which the references read. */
typedef struct {
  PetscInt     count, n;
  Vec          vecs[MOST], holders[MOST];
  PetscScalar *entries[MOST];
} Set;

static uint64_t  state;
static PetscBool served = PETSC_FALSE;

static PetscInt Pick(PetscInt count)
{
  return (PetscInt)(RandomUniform(&state) * count);
}

/* The first member is like the model. In a mixed set the others may be host vectors, bound to the CPU, or off a 16-byte boundary. */
static PetscErrorCode SetCreate(Vec model, PetscInt count, PetscBool mixed, Set *set)
{
  PetscFunctionBeginUser;
  *set = (Set){.count = count};
  PetscCall(VecGetLocalSize(model, &set->n));
  for (PetscInt i = 0; i < count; i++) {
    const PetscInt     kind = mixed && i ? Pick(4) : 0;
    const PetscScalar *entries;

    if (kind == 1) PetscCall(VecCreateMPI(PETSC_COMM_WORLD, set->n, PETSC_DETERMINE, &set->vecs[i]));
#if PetscDefined(HAVE_CUDA)
    else if (kind == 2 && served) {
      PetscScalar *array;

      PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, PetscMax(set->n, 1) + 1, &set->holders[i]));
      PetscCall(VecCUDAGetArrayWrite(set->holders[i], &array));
      PetscCall(VecCreateMPICUDAWithArray(PETSC_COMM_WORLD, 1, set->n, PETSC_DETERMINE, array + 1, &set->vecs[i]));
      PetscCall(VecCUDARestoreArrayWrite(set->holders[i], &array));
    }
#endif
    else
      PetscCall(VecDuplicate(model, &set->vecs[i]));
    if (kind == 3) PetscCall(VecBindToCPU(set->vecs[i], PETSC_TRUE));
    PetscCall(RandomFillVec(set->vecs[i], ++state));
    PetscCall(PetscMalloc1(set->n, &set->entries[i]));
    PetscCall(VecGetArrayRead(set->vecs[i], &entries));
    PetscCall(PetscArraycpy(set->entries[i], entries, set->n));
    PetscCall(VecRestoreArrayRead(set->vecs[i], &entries));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetDestroy(Set *set)
{
  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < set->count; i++) {
    PetscCall(VecDestroy(&set->vecs[i]));
    PetscCall(VecDestroy(&set->holders[i]));
    PetscCall(PetscFree(set->entries[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* magnitude is the sum of the terms' absolute values. PETSc's host loops add them one by one, which rounds more than a tree, and
   with a bias where a million terms go into a float. */
static PetscErrorCode CheckSum(const char *what, PetscScalar result, Wide exact, long double magnitude)
{
  PetscFunctionBeginUser;
  PetscCheck(WideAbs(result - exact) <= (served ? 32 : SALVO_BY_PRECISION(1024, 16384)) * PETSC_MACHINE_EPSILON * magnitude,
             PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s gave " SCALAR_FMT ", not " SCALAR_FMT, what, SCALAR_PARTS(result),
             SCALAR_PARTS((PetscScalar)exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* conjugate applies to y. */
static PetscErrorCode CheckDot(const char *what, PetscScalar result, bool conjugate, PetscInt n, const PetscScalar x[],
                               const PetscScalar y[])
{
  Wide        sum = 0;
  long double magnitude = 0;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < n; k++) {
    sum += (Wide)x[k] * (conjugate ? PetscConj(y[k]) : y[k]);
    magnitude += PetscAbsScalar(x[k] * y[k]);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, SALVO_PARTS, MPI_LONG_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &magnitude, 1, MPI_LONG_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(CheckSum(what, result, sum, magnitude));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDots(const Set *X, const Set *Y)
{
  static PetscScalar results[5][MOST * MOST];
  const Vec          y = Y->vecs[0], last = X->vecs[X->count - 1], repeated[] = {last, y, last};
  const PetscScalar *ys = Y->entries[0], *lasts = X->entries[X->count - 1];
  PetscScalar        single[9];
  PetscReal          squares;

  PetscFunctionBeginUser;
  PetscCall(VecMDot(y, X->count, X->vecs, results[0]));
  PetscCall(VecMTDot(y, X->count, X->vecs, results[1]));
  PetscCall(VecMDotBegin(y, X->count, X->vecs, results[2]));
  PetscCall(VecMTDotBegin(y, X->count, X->vecs, results[3]));
  PetscCall(VecDotBegin(y, last, &single[0]));
  PetscCall(VecTDotBegin(y, last, &single[8]));
  PetscCall(VecMDotEnd(y, X->count, X->vecs, results[2]));
  PetscCall(VecMTDotEnd(y, X->count, X->vecs, results[3]));
  PetscCall(VecDotEnd(y, last, &single[0]));
  PetscCall(VecTDotEnd(y, last, &single[8]));
  for (PetscInt i = 0; i < 4 * X->count; i++)
    PetscCall(CheckDot("VecMDot", results[i % 4][i / 4], i % 2 == 0, X->n, ys, X->entries[i / 4]));
  PetscCall(VecMDot(y, X->count, X->vecs, results[1]));
  PetscCheck(!served || !memcmp(results[0], results[1], X->count * sizeof(PetscScalar)), PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "VecMDot's bits vary");

  PetscCall(VecDot(y, last, &single[1]));
  PetscCall(VecTDot(y, last, &single[2]));
  PetscCall(VecDotNorm2(y, last, &single[3], &squares));
  single[4] = squares;
  PetscCall(VecMDot(y, 3, repeated, &single[5]));
  for (int i = 0; i < 9; i++)
    PetscCall(CheckDot("A single product", single[i], i != 2 && i != 8, X->n, i == 4 ? lasts : ys, i == 6 ? ys : lasts));

  for (int pass = 0; pass < 2; pass++) PetscCall(VecSalvoBlockDot(X->count, X->vecs, Y->count, Y->vecs, results[pass]));
  for (PetscInt i = 0; i < X->count * Y->count; i++)
    PetscCall(CheckDot("VecSalvoBlockDot", results[0][i], true, X->n, Y->entries[i / X->count], X->entries[i % X->count]));
  PetscCheck(!memcmp(results[0], results[1], X->count * Y->count * sizeof(PetscScalar)), PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "A block's bits vary");
  PetscCall(EventsExpect("SalvoVecDot", 13 * served, "Products"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNorms(const Set *Y)
{
  PetscReal   norms[4], greatest = 0;
  long double sum = 0;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(Y->vecs[0], NORM_1_AND_2, norms));
  PetscCall(VecNorm(Y->vecs[0], NORM_INFINITY, &norms[2]));
  PetscCall(VecNormBegin(Y->vecs[0], NORM_2, &norms[3]));
  PetscCall(VecNormEnd(Y->vecs[0], NORM_2, &norms[3]));
  for (PetscInt k = 0; k < Y->n; k++) {
    sum += PetscAbsScalar(Y->entries[0][k]);
    greatest = fmax(greatest, PetscAbsScalar(Y->entries[0][k]));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &greatest, 1, MPIU_REAL, MPI_MAX, PETSC_COMM_WORLD));
  PetscCall(CheckSum("The 1-norm", norms[0], sum, sum));
  /* Only a complex number's modulus is rounded. */
  PetscCall(CheckSum("The infinity norm", norms[2], greatest, SALVO_COMPLEX * greatest / 8));
  for (int i = 1; i < 4; i += 2) PetscCall(CheckDot("The 2-norm", norms[i] * norms[i], true, Y->n, Y->entries[0], Y->entries[0]));
  PetscCall(EventsExpect("SalvoVecNorm", 4 * served, "Norms"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Checks that y[j] became beta y[j] plus the first count vectors of X times c, and brings its host copy up to date. */
static PetscErrorCode CheckUpdate(const char *what, Set *Y, PetscInt j, PetscScalar beta, const Set *X, PetscInt count,
                                  const PetscScalar c[])
{
  const PetscScalar *result;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(Y->vecs[j], &result));
  for (PetscInt k = 0; k < Y->n; k++) {
    Wide        exact = (Wide)beta * Y->entries[j][k];
    long double magnitude = WideAbs(exact);

    for (PetscInt i = 0; i < count; i++) {
      exact += (Wide)c[i] * X->entries[i][k];
      magnitude += PetscAbsScalar(c[i] * X->entries[i][k]);
    }
    PetscCall(CheckSum(what, result[k], exact, magnitude));
    Y->entries[j][k] = result[k];
  }
  PetscCall(VecRestoreArrayRead(Y->vecs[j], &result));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestUpdates(Set *X, Set *Y)
{
  static PetscScalar c[MOST * MOST];
  const Vec          y = Y->vecs[0];
  const PetscScalar  beta = SalvoFromParts(-0.7, 0.4);

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < X->count * Y->count; i++) c[i] = RandomScalar(&state);
  PetscCall(VecMAXPY(y, X->count, c, X->vecs));
  PetscCall(CheckUpdate("VecMAXPY", Y, 0, 1, X, X->count, c));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecMAXPBY(y, X->count, c, beta * i, X->vecs));
    PetscCall(CheckUpdate("VecMAXPBY", Y, 0, beta * i, X, X->count, c));
  }
  PetscCall(VecMAXPY(y, 2, (PetscScalar[]){0.25, 0.5}, (Vec[]){X->vecs[0], X->vecs[0]}));
  PetscCall(CheckUpdate("VecMAXPY with a repeated vector", Y, 0, 1, X, 1, &(PetscScalar){0.75}));
  PetscCall(VecAXPY(y, c[0], X->vecs[0]));
  PetscCall(CheckUpdate("VecAXPY", Y, 0, 1, X, 1, c));
  PetscCall(VecAYPX(y, c[0], X->vecs[0]));
  PetscCall(CheckUpdate("VecAYPX", Y, 0, c[0], X, 1, &(PetscScalar){1}));
  PetscCall(VecScale(y, c[0]));
  PetscCall(CheckUpdate("VecScale", Y, 0, c[0], X, 0, NULL));
  PetscCall(VecPointwiseMult(y, y, X->vecs[X->count - 1]));
  for (PetscInt k = 0; k < Y->n; k++) Y->entries[0][k] *= X->entries[X->count - 1][k];
  PetscCall(CheckUpdate("VecPointwiseMult", Y, 0, 1, X, 0, NULL));
  PetscCall(VecSalvoBlockAXPY(Y->count, Y->vecs, X->count, X->vecs, c));
  for (PetscInt j = 0; j < Y->count; j++) PetscCall(CheckUpdate("VecSalvoBlockAXPY", Y, j, 1, X, X->count, c + j * X->count));
  PetscCall(EventsExpect("SalvoVecUpdate", 8 * served, "Updates"));
  PetscCall(EventsExpect("SalvoVecPtwise", served, "Updates"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  /* Length and the two counts: around each kernel's tile and capacity, and long enough for a block to take several tiles. */
  static const PetscInt edges[][3] = {{0, 3, 2},     {1, 1, 1},      {17, 129, 2},   {255, 65, 33},  {513, 33, 65},
                                      {2049, 8, 8},  {1025, 128, 1}, {4099, 16, 13}, {300, 40, 20},  {700, 1, 9},
                                      {131, 17, 11}, {77, 15, 7},    {40001, 32, 3}, {35003, 5, 17}, {1200007, 3, 2}};
  const PetscInt        edgeCount = PETSC_STATIC_ARRAY_LENGTH(edges);
  PetscInt              seeds = 10;
  PetscMPIInt           rank;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seeds", &seeds, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-expect_kernels", &served, NULL));
  for (PetscInt trial = 0; trial < edgeCount + seeds; trial++) {
    const PetscInt  drawn[] = {Pick(1 << (6 + Pick(10))), 1 + Pick(40), 1 + Pick(10)}, *sizes = trial < edgeCount ? edges[trial] : drawn;
    const PetscBool mixed = (PetscBool)(trial >= edgeCount || trial % 3 == 1);
    Vec             model;
    Set             X, Y;

    PetscCall(VecCreateFromOptions(PETSC_COMM_WORLD, NULL, 1, rank == 1 ? 0 : sizes[0], PETSC_DETERMINE, &model));
    PetscCall(SetCreate(model, sizes[1], mixed, &X));
    PetscCall(SetCreate(model, sizes[2], mixed, &Y));
    PetscCall(TestDots(&X, &Y));
    PetscCall(TestNorms(&Y));
    PetscCall(TestUpdates(&X, &Y));
    PetscCall(SetDestroy(&X));
    PetscCall(SetDestroy(&Y));
    PetscCall(VecDestroy(&model));
  }
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  testset:
    output_file: output/empty.out

    test:
      suffix: host
      nsize: {{1 2}}

    test:
      suffix: cuda
      requires: cuda
      args: -vec_type cuda -expect_kernels

    test:
      suffix: empty_rank
      requires: cuda
      nsize: 3
      args: -vec_type cuda -expect_kernels -seeds 3

    test:
      suffix: stream
      requires: cuda
      args: -vec_type cuda -expect_kernels -seeds 3 -root_device_context_stream_type nonblocking

TEST*/
