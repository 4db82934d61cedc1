static const char help[] = "Condenses the Laplacian on an n x n grid to the grid's middle line, and solves for that line alone.\n"
                           "  -n 41\n";

#include <salvo.h>

#define TOLERANCE (PetscDefined(USE_REAL_SINGLE) ? 1e-3 : 1e-10)

static PetscErrorCode CreateLaplacian(PetscInt n, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n * n, n * n, 5, NULL, A));
  for (PetscInt i = 0; i < n * n; i++) {
    /* PETSc skips negative columns. */
    const PetscInt    columns[] = {i - n, i % n ? i - 1 : -1, i, (i + 1) % n ? i + 1 : -1, i + n < n * n ? i + n : -1};
    const PetscScalar values[] = {-1, -1, 4, -1, -1};

    PetscCall(MatSetValues(*A, 1, &i, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  n = 41, size;
  PetscReal difference;
  Mat       A, F, S;
  IS        line;
  Vec       b, x, load, response;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(CreateLaplacian(n, &A));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, n, n / 2 * n, 1, &line));

  /* Each numeric factorization forms the complement on the set. */
  PetscCall(MatGetFactor(A, MATSOLVERSALVO, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(MatFactorSetSchurIS(F, line));
  PetscCall(MatCholeskyFactorSymbolic(F, A, NULL, NULL));
  PetscCall(MatCholeskyFactorNumeric(F, A, NULL));
  PetscCall(MatFactorGetSchurComplement(F, &S, NULL));
  PetscCall(MatGetSize(S, &size, NULL));
  PetscCall(MatCreateVecs(S, &response, &load));
  PetscCall(MatFactorRestoreSchurComplement(F, &S, MAT_FACTOR_SCHUR_UNFACTORED));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%" PetscInt_FMT " unknowns are condensed to %" PetscInt_FMT "\n", n * n, size));

  /* The small dense system gives the line's response to a load on it. */
  PetscCall(VecSetRandom(load, NULL));
  PetscCall(MatFactorSolveSchurComplement(F, load, response));

  /* F still solves the whole system, which must agree. */
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecISCopy(b, line, SCATTER_FORWARD, load));
  PetscCall(MatSolve(F, b, x));
  PetscCall(VecISCopy(x, line, SCATTER_REVERSE, load));
  PetscCall(VecAXPY(response, -1, load));
  PetscCall(VecNorm(response, NORM_2, &difference));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "the two solutions %s on the line\n", difference < TOLERANCE ? "agree" : "differ"));

  PetscCall(VecDestroy(&load));
  PetscCall(VecDestroy(&response));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(ISDestroy(&line));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return difference < TOLERANCE ? 0 : 1;
}

/*TEST

  test:
    output_file: output/schur.out

TEST*/
