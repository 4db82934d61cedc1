static const char help[] = "Takes one step of an equality-constrained optimisation. The step leads to a minimum only if the KKT matrix\n"
                           "[H B^T; B 0] has one negative eigenvalue for each constraint, so H is shifted until the inertia says so.\n"
                           "  -constraints 1000\n";

#include <salvo.h>

#define TOLERANCE (PetscDefined(USE_REAL_SINGLE) ? 1e-4 : 1e-12)

/* H is the second difference minus 2.5, and so indefinite. Constraint k fixes the sum of unknowns 2k and 2k + 1. On the null space of B
   the eigenvalues of H lie between -0.5 and 1.5, so a shift of 0.5 or more is needed. Cholesky reads the upper triangle alone. */
static PetscErrorCode Assemble(PetscInt constraints, PetscReal shift, Mat K)
{
  const PetscInt unknowns = 2 * constraints;

  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < unknowns; i++) {
    const PetscInt    columns[] = {i, i + 1 < unknowns ? i + 1 : -1, unknowns + i / 2};
    const PetscScalar values[] = {2 - 2.5 + shift, -1, 1};

    PetscCall(MatSetValues(K, 1, &i, 3, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(K, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(K, MAT_FINAL_ASSEMBLY));
  /* With complex scalars, only a Hermitian matrix has an inertia. */
  PetscCall(MatSetOption(K, MAT_HERMITIAN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves K shifted, and F its factor. */
static PetscErrorCode FactorConvex(PetscInt constraints, Mat K, Mat *F)
{
  MatFactorInfo settings;
  PetscInt      negative, zero, positive;

  PetscFunctionBeginUser;
  PetscCall(MatFactorInfoInitialize(&settings));
  PetscCall(Assemble(constraints, 0, K));
  PetscCall(MatGetFactor(K, MATSOLVERSALVO, MAT_FACTOR_CHOLESKY, F));
  PetscCall(MatCholeskyFactorSymbolic(*F, K, NULL, &settings));
  for (int attempt = 0; attempt < 10; attempt++) {
    const PetscReal shift = attempt ? 0.01 * PetscPowRealInt(4, attempt) : 0;

    PetscCall(Assemble(constraints, shift, K));
    PetscCall(MatCholeskyFactorNumeric(*F, K, &settings));
    PetscCall(MatGetInertia(*F, &negative, &zero, &positive));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "shift %g: %" PetscInt_FMT " negative, %" PetscInt_FMT " zero, %" PetscInt_FMT " positive\n",
                          (double)shift, negative, zero, positive));
    if (negative == constraints && !zero) PetscFunctionReturn(PETSC_SUCCESS);
  }
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_NOT_CONVERGED, "No shift gave the inertia of a minimum");
}

int main(int argc, char **argv)
{
  PetscInt  constraints = 1000;
  PetscReal residual;
  Mat       K, F;
  Vec       step, b, r;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-constraints", &constraints, NULL));
  PetscCall(MatCreateSeqSBAIJ(PETSC_COMM_SELF, 1, 3 * constraints, 3 * constraints, 3, NULL, &K));
  PetscCall(FactorConvex(constraints, K, &F));

  PetscCall(MatCreateVecs(K, &step, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(MatSolve(F, b, step));
  PetscCall(MatResidual(K, b, step, r));
  PetscCall(VecNorm(r, NORM_INFINITY, &residual));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "the step %s the system\n", residual < TOLERANCE ? "solves" : "does not solve"));

  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&step));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&K));
  PetscCall(PetscFinalize());
  return residual < TOLERANCE ? 0 : 1;
}

/*TEST

  test:
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/saddle.out

TEST*/
