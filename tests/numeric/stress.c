static const char help[] = "Long runs keep their memory flat, and a lack of device memory at any point is reported and survived.\n"
                           "  -refactorizations 10000 -cycles 1000\n\n";

#include "check.h"
#include "support/ledger.h"

enum { WARM_UP = 20, HEAP_SLACK = 1 << 14 }; /* bytes that the C library and the driver may move about */

typedef struct {
  PetscLogDouble petsc;
  size_t         host, device;
} Usage;

static PetscErrorCode UsageRead(Usage *usage)
{
  *usage = (Usage){0, LedgerHostBytes(), LedgerDeviceBytes()};
  return PetscMallocGetCurrentUsage(&usage->petsc);
}

static PetscErrorCode ExpectFlat(Usage before)
{
  const bool watched = getenv("SALVO_SANITIZER"); /* which keeps its own records on the heap */
  Usage      now;

  PetscFunctionBeginUser;
  PetscCall(UsageRead(&now));
  Expect(now.petsc == before.petsc && (watched || now.host <= before.host + HEAP_SLACK) && now.device == before.device,
         "PETSc's heap grew by %.0f bytes, the process's by %zd and the device's by %zd", now.petsc - before.petsc, now.host - before.host,
         now.device - before.device);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The saddle point is matched, and its solves are checked. */
static PetscErrorCode Refactorizations(void)
{
  PetscInt count = 10000;
  Usage    before = {};
  Mat      A, F;
  Vec      x, b;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-refactorizations", &count, NULL));
  PetscCall(WorkloadUnderTest("stokes:6", &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(ExpectSolves(F, A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(b, 0));
  for (PetscInt k = -WARM_UP; k < count; k++) {
    if (!k) PetscCall(UsageRead(&before));
    PetscCall(MatScale(A, k % 2 ? 3 : 1.0 / 3));
    PetscCall(FactorNumeric(F, A));
    PetscCall(MatSolve(F, b, x));
  }
  PetscCall(ExpectFlat(before));
  PetscCall(ExpectSolves(F, A));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Cycles(void)
{
  PetscInt count = 1000;
  Usage    before = {};
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cycles", &count, NULL));
  PetscCall(WorkloadUnderTest("stokes:6", &A));
  for (PetscInt k = -WARM_UP; k < count; k++) {
    if (!k) PetscCall(UsageRead(&before));
    PetscCall(ExpectFactors(A, k % 2 ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY));
  }
  PetscCall(ExpectFlat(before));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whatever runs short, there is either the right answer or the error for memory. */
static PetscErrorCode SolveOrRunShort(Mat A, Mat F, PetscBool transposed, PetscInt columns)
{
  MatFactorError error;
  Accuracy       accuracy;
  Mat            X, B;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(A, transposed, columns, &X, &B));
  PetscCall((transposed ? MatMatSolveTranspose : MatMatSolve)(F, B, X));
  PetscCall(AccuracyMeasureColumns(A, transposed, X, B, &accuracy));
  PetscCall(MatFactorGetError(F, &error));
  if (!error) ExpectAccurate("a solve that claims success", accuracy);
  else Expect(error == MAT_FACTOR_OUTMEMORY, "the error is %d", (int)error);
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExhaustFactor(Mat A, MatFactorType type)
{
  const size_t before = LedgerDeviceBytes();
  long         granted = 0;
  Mat          F;

  PetscFunctionBeginUser;
  for (long refused = 1; refused; granted++) {
    Describe("after %ld allocations of a factor of type %d", granted, (int)type);
    LedgerGrant(granted);
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(SolveOrRunShort(A, F, PETSC_FALSE, 1));
    PetscCall(SolveOrRunShort(A, F, PETSC_TRUE, 9));
    refused = LedgerGrant(-1);
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDestroy(&F));
    Expect(LedgerDeviceBytes() == before, "%zd bytes leaked", LedgerDeviceBytes() - before);
  }
  Expect(granted > 10, "only %ld allocations were seen", granted);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first is ordered on the GPU, the second is matched and checked, and the third is indefinite with a weak diagonal. */
static PetscErrorCode Exhaustion(void)
{
  const char *const names[] = {"poisson2d:90", "stokes:12", "shifted3d:8"};
  Mat               A;

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    PetscCall(WorkloadUnderTest(names[k], &A));
    if (k == 2) PetscCall(MatShift(A, -5.4));
    PetscCall(ExpectFactors(A, MAT_FACTOR_LU));
    FOR_EACH_FACTOR_TYPE(type) PetscCall(ExhaustFactor(A, type));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Dense blocks, then sparse ones. PCSALVO raises its error. */
static PetscErrorCode ExhaustionOfBlocks(void)
{
  const char *const counts[] = {"200", "2"}, *message;
  Mat               A;
  Vec               b, x[2];
  PC                pc;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest("convdiff2d:40", &A));
  PetscCall(MatCreateVecs(A, &x[0], &b));
  PetscCall(VecDuplicate(b, &x[1]));
  PetscCall(RandomFillVec(b, 0));
  PetscCall(PetscOptionsInsertString(NULL, "-pc_type salvo -pc_salvo_backend cuda -pc_salvo_overlap 1"));
  FOR_EACH(k, counts) {
    const size_t before = LedgerDeviceBytes();

    PetscCall(PetscOptionsSetValue(NULL, "-pc_salvo_blocks", counts[k]));
    for (long granted = -1, refused = 0; granted <= 0 || refused; granted++) {
      Describe("after %ld allocations for %s blocks", granted, counts[k]);
      PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
      PetscCall(PCSetOperators(pc, A, A));
      PetscCall(PCSetFromOptions(pc));
      LedgerGrant(granted);
      PetscCall(ErrorCatchBegin());
      const PetscErrorCode error = PCApply(pc, b, x[granted >= 0]);

      PetscCall(ErrorCatchEnd(&message));
      refused = LedgerGrant(-1);
      Expect(!error || (error == PETSC_ERR_MEM && strstr(message, "bytes")), "the error is %d: %s", (int)error, message);
      Expect(granted || error, "nothing failed without any memory");
      if (error) PetscCall(PCApply(pc, b, x[1]));
      if (granted >= 0) PetscCall(VectorsCompare("PCApply", x[1], x[0], 0));
      PetscCall(PCDestroy(&pc));
      Expect(LedgerDeviceBytes() == before, "%zd bytes leaked", LedgerDeviceBytes() - before);
    }
  }
  PetscCall(VecDestroy(&x[0]));
  PetscCall(VecDestroy(&x[1]));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One block of 2^30 entries, which has no values. */
static PetscErrorCode TooLarge(void)
{
  const PetscInt size = 1 << 15;
  const char    *message;
  Mat            A, F;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(MatSetSizes(A, size, size, size, size));
  PetscCall(MatSetType(A, MATSEQBAIJ));
  PetscCall(MatSetOption(A, MAT_STRUCTURE_ONLY, PETSC_TRUE));
  PetscCall(MatSeqBAIJSetPreallocation(A, size, 1, NULL));
  PetscCall(MatSetValue(A, 0, 0, 1, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, MAT_FACTOR_LU, &F));
  PetscCall(ErrorCatchBegin());
  const PetscErrorCode error = FactorSymbolic(F, A);

  PetscCall(ErrorCatchEnd(&message));
  Expect(error == PETSC_ERR_SUP && strstr(message, "limit for rows plus entries"), "the error is %d: %s", (int)error, message);
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static const Check checks[] = {{"refactorizations", Refactorizations},
                                 {"cycles", Cycles},
                                 {"too_large", TooLarge},
                                 {"exhaustion", Exhaustion},
                                 {"blocks", ExhaustionOfBlocks}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  # What glibc keeps in its cache of freed blocks would count as in use.
  test:
    env: GLIBC_TUNABLES=glibc.malloc.tcache_count=0
    args: -mat_salvo_backend {{host cuda}separate output} -only refactorizations,cycles,too_large
    output_file: output/stress.out

  test:
    suffix: exhaustion
    args: -mat_salvo_backend cuda -only exhaustion,blocks

TEST*/
