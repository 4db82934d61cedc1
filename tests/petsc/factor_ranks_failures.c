static const char help[] = "Checks that a failure on one of 1 to 4 ranks reaches all of them, and that the next try succeeds.\n";

#include "support/ranks.h"

static PetscErrorCode ExpectError(Mat F, MatFactorError expected)
{
  MatFactorError error;

  PetscFunctionBeginUser;
  PetscCall(MatFactorGetError(F, &error));
  Expect(error == expected, "the factor's error is %d, not %d", (int)error, (int)expected);
  PetscCall(ExpectFailed(F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Failures(void)
{
  Mat         whole, A, F;
  PetscInt    row, zero;
  PetscReal   pivot;
  const char *message;

  PetscFunctionBeginUser;
  Describe("a singular matrix on %d ranks", ranks);
  PetscCall(DenseToSparse(3, (PetscScalar[]){1, -1, 0, -1, 2, -1, 0, -1, 1}, &whole));
  PetscCall(Distribute(whole, MATMPIAIJ, 1, ranks, ranks, &A));
  PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(ExpectError(F, MAT_FACTOR_NUMERIC_ZEROPIVOT));
  PetscCall(MatFactorGetErrorZeroPivot(F, &pivot, &row));
  PetscCall(ExpectSameOnAll("the row that failed", (double)row));
  PetscCall(MatGetInertia(F, NULL, &zero, NULL));
  Expect(zero == 1, "%d zero eigenvalues", (int)zero);
  PetscCall(MatSetErrorIfFailure(A, PETSC_TRUE));
  PetscCall(ErrorCatchBegin());
  (void)FactorNumeric(F, A);
  PetscCall(ErrorCatchEnd(&message));
  Expect(strstr(message, "the matrix is singular"), "the error is \"%s\"", message);
  PetscCall(MatShift(A, 1));
  PetscCall(FactorNumeric(F, A));
  PetscCall(ExpectSolves(F, A));

  Describe("a memory limit on %d ranks", ranks);
  PetscCall(MatSetErrorIfFailure(A, PETSC_FALSE));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_memory_limit", "1e-5"));
  PetscCall(FactorSymbolic(F, A));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_memory_limit"));
  PetscCall(FactorNumeric(F, A));
  PetscCall(ExpectError(F, MAT_FACTOR_OUTMEMORY));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static typeof(PetscTrMalloc) plainMalloc;

static PetscErrorCode ScarceMalloc(size_t bytes, PetscBool clear, int line, const char *function, const char *file, void **memory)
{
  PetscFunctionBeginUser;
  PetscCheck(bytes < 1250 * PetscMin(sizeof(PetscScalar), 8), PETSC_COMM_SELF, PETSC_ERR_MEM, "memory is scarce");
  PetscCall(plainMalloc(bytes, clear, line, function, file, memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One rank alone can allocate nothing large: the last as the pattern is read, the first for a solve. A later try succeeds. */
static PetscErrorCode HostMemory(void)
{
  Mat         A, F, X, B;
  const char *message;

  PetscFunctionBeginUser;
  if (ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreateParallel("convdiff2d:40", MATMPIAIJ, 1, ranks, ranks, &A));
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, MAT_FACTOR_LU, &F));
  PetscCall(SystemCreate(A, PETSC_FALSE, 5, &X, &B));
  plainMalloc = PetscTrMalloc;
  for (int solve = 0; solve < 2; solve++) {
    Describe("no memory for %s on %d ranks", solve ? "a solve" : "the matrix", ranks);
    PetscCall(ErrorCatchBegin());
    if (rank == (solve ? 0 : ranks - 1)) PetscTrMalloc = ScarceMalloc;

    const PetscErrorCode error = solve ? MatMatSolve(F, B, X) : FactorSymbolic(F, A);

    PetscTrMalloc = plainMalloc;
    PetscCall(ErrorCatchEnd(&message));
    Expect(error == PETSC_ERR_MEM && strstr(message, "memory is scarce"), "error %d, \"%s\"", (int)error, message);
    PetscCall(FactorSymbolic(F, A));
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectSolves(F, A));
  }
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

DEFINE_CHECK(Failures)
DEFINE_CHECK(HostMemory)

int main(int argc, char **argv)
{
  const Check checks[] = {{"failures", CheckFailures}, {"host_memory", CheckHostMemory}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/* An error leaves its log event open on the ranks that caught it, so the ranks must not be synchronised by events. */

/*TEST

  test:
    nsize: 4
    args: -mat_salvo_backend {{host cuda}separate output} -log_sync 0
    output_file: output/factor_ranks_failures.out

TEST*/
