static const char help[] = "Checks PCSALVO against PETSc's vpbjacobi, bjacobi and asm on the same blocks, and with blocks that fail.\n";

#include <blocks.h>
#include <check.h>
#include <events.h>

enum { COLUMNS = 35 };

static PetscErrorCode CreateMatrix(const BlockCase *c, Mat *A)
{
  char type[32] = MATAIJ;

  PetscFunctionBeginUser;
  Describe("%s, %s of %d, overlap %d%s%s", c->workload, c->peer, (int)c->blocks, (int)c->overlap, c->basic ? ", basic" : "",
           c->patches ? ", patches" : "");
  PetscCall(PetscOptionsGetString(NULL, NULL, "-operator_type", type, sizeof(type), NULL));
  PetscCall(BlockCaseCreateMatrix(c, type, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Index 0 is PETSc's, on host types. */
typedef struct {
  Mat A[2];
  KSP ksp[2];
  PC  pc[2];
  Vec b[2], x[2];
} Pair;

static PetscErrorCode PairCreate(const BlockCase *c, Pair *p)
{
  PetscFunctionBeginUser;
  PetscCall(BlockCaseCreateMatrix(c, MATAIJ, &p->A[0]));
  PetscCall(CreateMatrix(c, &p->A[1]));
  for (int salvo = 0; salvo < 2; salvo++) {
    PetscCall(BlockCaseCreateSolver(c, p->A[salvo], salvo, &p->ksp[salvo]));
    PetscCall(KSPGetPC(p->ksp[salvo], &p->pc[salvo]));
    PetscCall(MatCreateVecs(p->A[salvo], &p->x[salvo], &p->b[salvo]));
    PetscCall(RandomFillVec(p->b[salvo], 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PairDestroy(Pair *p)
{
  PetscFunctionBeginUser;
  for (int salvo = 0; salvo < 2; salvo++) {
    PetscCall(KSPDestroy(&p->ksp[salvo]));
    PetscCall(MatDestroy(&p->A[salvo]));
    PetscCall(VecDestroy(&p->b[salvo]));
    PetscCall(VecDestroy(&p->x[salvo]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCASM's own transpose is not the transpose where a rank has several restricted blocks, so the definition is the oracle. */
static PetscErrorCode ExpectAdjoint(const Pair *p)
{
  PetscScalar products[2];

  PetscFunctionBeginUser;
  for (int salvo = 0; salvo < 2; salvo++) PetscCall(VecTDot(p->x[salvo], p->b[!salvo], &products[salvo]));
  Expect(PetscAbsScalar(products[1] - products[0]) < SALVO_BY_PRECISION(1e-11, 1e-3), "the transpose gives " SCALAR_FMT ", not " SCALAR_FMT,
         SCALAR_PARTS(products[1]), SCALAR_PARTS(products[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares the last column, which is in a second pass. */
static PetscErrorCode ExpectSameApplied(Pair *p, PetscBool transpose)
{
  PetscInt n;
  VecType  type;
  Mat      B, X;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(p->b[1], &n));
  PetscCall(MatGetVecType(p->A[1], &type));
  PetscCall(MatCreateDenseFromVecType(PETSC_COMM_WORLD, type, n, PETSC_DECIDE, PETSC_DECIDE, COLUMNS, PETSC_DECIDE, NULL, &B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(RandomFillDense(B, 2));
  PetscCall(MatGetColumnVector(B, p->b[1], COLUMNS - 1));
  PetscCall((transpose ? PCApplyTranspose : PCApply)(p->pc[1], p->b[1], p->x[1]));
  PetscCall(transpose ? RandomFillVec(p->b[0], 3) : VecCopy(p->b[1], p->b[0]));
  PetscCall(PCApply(p->pc[0], p->b[0], p->x[0]));
  PetscCall(transpose ? ExpectAdjoint(p) : VectorsCompare("One vector", p->x[1], p->x[0], ROUNDING(1e-12)));
  PetscCall(VecCopy(p->x[1], p->x[0]));
  PetscCall((transpose ? PCMatApplyTranspose : PCMatApply)(p->pc[1], B, X));
  PetscCall(MatGetColumnVector(X, p->x[1], COLUMNS - 1));
  PetscCall(VectorsCompare("Many vectors", p->x[1], p->x[0], ROUNDING(1e-12)));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSame(const BlockCase *c, PetscBool sparse)
{
  PetscInt iterations[2];
  Pair     p;

  PetscFunctionBeginUser;
  PetscCall(PairCreate(c, &p));
  for (int round = 0; round < 2; round++) {
    for (int salvo = 0; salvo < 2; salvo++) {
      PetscCall(MatShift(p.A[salvo], 0.2));
      PetscCall(KSPSolve(p.ksp[salvo], p.b[salvo], p.x[salvo]));
      PetscCall(KSPGetIterationNumber(p.ksp[salvo], &iterations[salvo]));
    }
    Expect(iterations[1] == iterations[0] && iterations[0] > 0, "%d iterations, not %d", (int)iterations[1], (int)iterations[0]);
    PetscCall(ExpectSameApplied(&p, round));
    PetscCall(EventsExpect("SalvoAnalyse", sparse && !round, c->workload));
    PetscCall(EventsExpect(sparse ? "SalvoFactor" : "SalvoBatchFactor", 1, c->workload));
  }
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Peers(void)
{
  const BlockCase dense[] = {{.workload = "convdiff2d:30", PCVPBJACOBI, 40},
                             {.workload = "convdiff2d:30", PCVPBJACOBI, -3},
                             {.workload = "convdiff2d:30", PCBJACOBI, 21},
                             {.workload = "convdiff2d:30", PCASM, 60, 1},
                             {.workload = "convdiff2d:30", PCASM, 60, 1, PETSC_TRUE},
                             {.workload = "tri:900", PCASM, 40, 0, PETSC_FALSE, PETSC_TRUE},
                             {.workload = "tri:900", PCASM, 40, 0, PETSC_TRUE, PETSC_TRUE}};
  const BlockCase sparse[] = {{.workload = "convdiff2d:60", PCBJACOBI, 1},
                              {.workload = "convdiff2d:60", PCBJACOBI, 5},
                              {.workload = "convdiff2d:60", PCASM, 4, 2},
                              {.workload = "tri:3000", PCASM, 3, 1, PETSC_TRUE, PETSC_TRUE}};

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  FOR_EACH(k, dense) PetscCall(ExpectSame(&dense[k], PETSC_FALSE));
  FOR_EACH(k, sparse) PetscCall(ExpectSame(&sparse[k], PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the first rank, block 1 gets a row of zeros and block 4 NaN. */
static PetscErrorCode Spoil(Mat A, PetscInt size)
{
  PetscInt first, row = size + 1;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, NULL));
  PetscCall(MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscCall(MatZeroRows(A, !first, &row, 0, NULL, NULL));
  if (!first) PetscCall(MatSetValue(A, 4 * size, 4 * size + 1, NAN, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectIsolated(const BlockCase *c)
{
  PetscInt           first, end, count, *numbers, wrong = 0;
  const PetscScalar *expected, *x;
  KSPConvergedReason reason;
  Pair               p;

  PetscFunctionBeginUser;
  PetscCall(PairCreate(c, &p));
  PetscCall(MatGetOwnershipRange(p.A[1], &first, &end));

  const PetscInt size = (end - first) / c->blocks;

  PetscCall(Spoil(p.A[1], size));
  PetscCall(KSPSolve(p.ksp[1], p.b[1], p.x[1]));
  PetscCall(KSPGetConvergedReason(p.ksp[1], &reason));
  Expect(reason == KSP_DIVERGED_PC_FAILED, "the solve ends with %s", KSPConvergedReasons[reason]);
  PetscCall(PCSalvoGetFailures(p.pc[1], &count, &numbers));
  Expect(first ? !count : count == 2 && numbers[0] == 1 && numbers[1] == 4, "%d failures, from %d", (int)count,
         count ? (int)numbers[0] : -1);
  PetscCall(PetscFree(numbers));
  PetscCall(KSPSetUp(p.ksp[0]));
  for (int salvo = 0; salvo < 2; salvo++) PetscCall(PCApply(p.pc[salvo], p.b[salvo], p.x[salvo]));
  PetscCall(VecGetArrayRead(p.x[0], &expected));
  PetscCall(VecGetArrayRead(p.x[1], &x));
  for (PetscInt i = 0; i < end - first; i++)
    wrong += !first && (i / size == 1 || i / size == 4) ? !SalvoIsNan(x[i]) : !(PetscAbsScalar(x[i] - expected[i]) < ROUNDING(1e-12));
  PetscCall(VecRestoreArrayRead(p.x[0], &expected));
  PetscCall(VecRestoreArrayRead(p.x[1], &x));
  Expect(!wrong, "%d rows are wrong", (int)wrong);

  PetscCall(MatCopy(p.A[0], p.A[1], SAME_NONZERO_PATTERN));
  /* Before 3.26, with any preconditioner, PETSc starts the solve after a failed one from Inf. */
  if (PETSC_VERSION_LT(3, 26, 0)) PetscCall(KSPSolve(p.ksp[1], p.b[1], p.x[1]));
  PetscCall(KSPSolve(p.ksp[1], p.b[1], p.x[1]));
  PetscCall(KSPGetConvergedReason(p.ksp[1], &reason));
  Expect(reason > 0, "with good values again, the solve ends with %s", KSPConvergedReasons[reason]);
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Failures(void)
{
  PetscFunctionBeginUser;
  PetscCall(ExpectIsolated(&(BlockCase){.workload = "convdiff2d:60", PCBJACOBI, 100}));
  PetscCall(ExpectIsolated(&(BlockCase){.workload = "convdiff2d:60", PCBJACOBI, 6}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Misuse(void)
{
  const BlockCase c = {.workload = "convdiff2d:10", PCBJACOBI, 2};
  const char     *message;
  Pair            p;
  IS              outside;

  PetscFunctionBeginUser;
  PetscCall(PairCreate(&c, &p));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 3, 98, 1, &outside));
  PetscCall(PCSalvoSetBlocks(p.pc[1], 1, &outside));
  PetscCall(ErrorCatchBegin());
  (void)PCSetUp(p.pc[1]);
  PetscCall(ErrorCatchEnd(&message));
  Expect(strstr(message, "outside the matrix's 100"), "a row that is not there gives '%s'", message);
  PetscCall(ISDestroy(&outside));
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"peers", Peers}, {"failures", Failures}, {"misuse", Misuse}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  testset:
    output_file: output/pc.out
    filter: sort -u

    test:
      suffix: host
      nsize: {{1 2 3 4}}
      args: -pc_salvo_backend host

    test:
      suffix: formats
      nsize: 3
      args: -pc_salvo_backend host -operator_type baij

    test:
      suffix: cuda
      nsize: 2
      args: -pc_salvo_backend cuda

    test:
      suffix: cuda_types
      requires: cuda
      nsize: {{1 2 3 4}separate output}
      args: -pc_salvo_backend cuda -operator_type aijcusparse

TEST*/
