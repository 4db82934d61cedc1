static const char help[] = "Checks that PCSALVO keeps its dense blocks only while partial pivoting can be trusted with them.\n";

#include <check.h>
#include <events.h>
#include <petscksp.h>

typedef enum { RANDOM, SCALED, GROWING, SWAMPED, ROUNDED } Kind;

enum { BLOCKS = 3, ODD_ONE = 1 };

static PetscScalar Entry(Kind kind, PetscInt n, PetscInt i, PetscInt j, uint64_t *state)
{
  /* Partial pivoting nearly doubles its last column at each step. */
  if (kind == GROWING) return i == j || j == n - 1 ? 1 : -0.99 * (i > j);
  /* Regular, but its first row is the first pivot's and swamps the others. */
  if (kind == SWAMPED) return i ? (i == j || !j) : j ? SALVO_BY_PRECISION(1e20, 1e10) : 2;
  /* Of rank two, but for rounding. */
  if (kind == ROUNDED) return (PetscReal)(n * i + j + 1) / 10;
  return RandomEntry(state) * (kind == SCALED ? PetscPowRealInt(1e3, i % 3 - j % 4) : 1);
}

static PetscErrorCode ExpectOddOneNan(KSP ksp, PetscInt n, Vec b, Vec x)
{
  const PetscScalar *answer;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  for (int transposed = 0; transposed < 2; transposed++) {
    PetscCall((transposed ? PCApplyTranspose : PCApply)(pc, b, x));
    PetscCall(VecGetArrayRead(x, &answer));
    for (PetscInt i = 0; i < BLOCKS * n; i++) Expect(SalvoIsNan(answer[i]) == (i / n == ODD_ONE), "row %d of the answer", (int)i);
    PetscCall(VecRestoreArrayRead(x, &answer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the odd block of a block-diagonal matrix this kind, and solves. The other blocks are random. */
static PetscErrorCode Solve(KSP ksp, Kind kind, PetscInt n, Accuracy *accuracy, KSPConvergedReason *reason)
{
  uint64_t state = n;
  Mat      A;
  Vec      b, x;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  for (PetscInt i = 0; i < BLOCKS * n; i++) {
    for (PetscInt j = 0; j < n; j++)
      PetscCall(MatSetValue(A, i, i / n * n + j, Entry(i / n == ODD_ONE ? kind : RANDOM, n, i % n, j, &state), INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(kind == ROUNDED ? b : x, n));
  if (kind != ROUNDED) PetscCall(MatMult(A, x, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, reason));
  if (kind == ROUNDED) PetscCall(ExpectOddOneNan(ksp, n, b, x));
  PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, accuracy));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The kind comes in a second set-up, after random values. */
static PetscErrorCode Try(Kind kind, PetscInt n, int *handedOver)
{
  KSPConvergedReason reason;
  Accuracy           accuracy;
  PetscInt           count, *numbers;
  Mat                A;
  KSP                ksp;
  PC                 pc;

  PetscFunctionBeginUser;
  Describe("kind %d, %d rows", (int)kind, (int)n);
  PetscCall(PetscLogDefaultBegin());
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, BLOCKS * n, BLOCKS * n, n, NULL, &A));
  PetscCall(MatSetVariableBlockSizes(A, BLOCKS, (PetscInt[BLOCKS]){n, n, n}));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSALVO));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(Solve(ksp, RANDOM, n, &accuracy, &reason));
  PetscCall(EventsExpect("SalvoFactor", 0, "random blocks"));
  PetscCall(Solve(ksp, kind, n, &accuracy, &reason));
  PetscCall(EventsTake("SalvoFactor", handedOver));
  PetscCall(PCSalvoGetFailures(pc, &count, &numbers));
  if (kind == ROUNDED) Expect(reason == KSP_DIVERGED_PC_FAILED && count == 1 && numbers[0] == ODD_ONE, "%d failures", (int)count);
  else ExpectAccurate("the solve", accuracy);
  PetscCall(PetscFree(numbers));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Kept(void)
{
  const PetscInt sizes[] = {1, 3, 12, 31, 100, 512};
  int            handedOver;

  PetscFunctionBeginUser;
  FOR_EACH(k, sizes) {
    PetscCall(Try(SCALED, sizes[k], &handedOver));
    Expect(!handedOver, "scaling alone was taken for growth");
  }
  for (PetscInt n = 3; n <= 7; n++) {
    PetscCall(Try(ROUNDED, n, &handedOver));
    Expect(!handedOver, "a singular block was taken for growth");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HandedOver(void)
{
  int handedOver;

  PetscFunctionBeginUser;
  for (PetscInt n = 2; n <= 70; n += 1 + n / 12) {
    PetscCall(Try(GROWING, n, &handedOver));
    Expect(n < 10 || handedOver, "the growth went unnoticed");
  }
  PetscCall(Try(SWAMPED, 3, &handedOver));
  Expect(handedOver, "the rows' growth went unnoticed");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the first column is outside the range of the singular block, and the other blocks' right-hand sides have this size. The first
   rank has all the blocks. */
static PetscErrorCode ExpectReported(PetscInt columns, PetscReal others)
{
  const PetscInt n = 3;
  uint64_t       state = 1;
  PetscInt       count, *numbers;
  Mat            A, B, X;
  IS             sets[BLOCKS];
  PC             pc;

  PetscFunctionBeginUser;
  Describe("%d columns, beside a size of %g", (int)columns, (double)others);
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, BLOCKS * n, BLOCKS * n, n, NULL, n, NULL, &A));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, BLOCKS * n, columns, NULL, &B));
  for (PetscInt i = 0; i < BLOCKS * n; i++) {
    for (PetscInt j = 0; j < n; j++)
      PetscCall(MatSetValue(A, i, i / n * n + j, Entry(i / n == ODD_ONE ? ROUNDED : RANDOM, n, i % n, j, &state), INSERT_VALUES));
    PetscCall(MatSetValue(B, i, 0, i / n == ODD_ONE ? i % n == 0 : others, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyBegin(B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetType(pc, PCSALVO));
  FOR_EACH(k, sets) PetscCall(ISCreateStride(PETSC_COMM_SELF, n, (PetscInt)k * n, 1, &sets[k]));
  PetscCall(PCSalvoSetBlocks(pc, PetscGlobalRank ? 0 : BLOCKS, sets));
  FOR_EACH(k, sets) PetscCall(ISDestroy(&sets[k]));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(PCMatApply(pc, B, X));
  PetscCall(PCSalvoGetFailures(pc, &count, &numbers));
  Expect(PetscGlobalRank ? !count : count == 1 && numbers[0] == ODD_ONE, "%d failures", (int)count);
  PetscCall(PetscFree(numbers));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Neither larger blocks nor a later pass of columns may hide a failure. */
static PetscErrorCode Reported(void)
{
  PetscFunctionBeginUser;
  PetscCall(ExpectReported(1, 1e18));
  PetscCall(ExpectReported(40, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"kept", Kept}, {"handed_over", HandedOver}, {"reported", Reported}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -pc_salvo_backend {{host cuda}separate output}
    output_file: output/pc_dense.out

  test:
    suffix: ranks
    nsize: 2
    args: -pc_salvo_backend host -only reported

TEST*/
