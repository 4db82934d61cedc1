static const char help[] = "Checks LDLT and its inertia against known spectra and against MUMPS.\n";

#include <check.h>

/* The eigenvalues of the Laplacian on a grid are sums of 2 - 2 cos(k pi / (side + 1)), one for each axis. */
static void CountEigenvalues(int dimension, PetscInt side, PetscReal shift, PetscInt inertia[3])
{
  inertia[0] = inertia[1] = inertia[2] = 0;
  for (PetscInt mode = 0; mode < PetscPowInt(side, dimension); mode++) {
    double value = -shift;

    for (PetscInt axis = 0, rest = mode; axis < dimension; axis++, rest /= side)
      value += 2 - 2 * cos((rest % side + 1) * M_PI / (side + 1));
    inertia[1 + (value > 1e-12) - (value < -1e-12)]++;
  }
}

/* One factor serves all the shifts, as in spectrum slicing. With an even side, the shift of 6 leaves a zero diagonal but no zero
   eigenvalue. */
static PetscErrorCode ExpectShifts(int dimension, PetscInt side)
{
  const PetscReal shifts[] = {0, 0.5, 1.9, 3.999, 6, 7.3, 13, -1};
  char            name[32];
  Mat             laplacian, A, F = NULL;
  PetscInt        inertia[3];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(name, sizeof name, "laplace%dd:%d", dimension, (int)side));
  PetscCall(WorkloadCreateWithPhases(name, PETSC_TRUE, &laplacian));
  FOR_EACH(k, shifts) {
    Describe("%s shifted by %g", name, (double)shifts[k]);
    PetscCall(MatDuplicate(laplacian, MAT_COPY_VALUES, &A));
    PetscCall(MatShift(A, -shifts[k]));
    PetscCall(F ? FactorNumeric(F, A) : FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
    CountEigenvalues(dimension, side, shifts[k], inertia);
    PetscCall(ExpectInertia(F, inertia));
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&laplacian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ShiftedLaplacians(void)
{
  PetscFunctionBeginUser;
  PetscCall(ExpectShifts(2, 40));
  PetscCall(ExpectShifts(3, 12));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a square grid, 4 is an eigenvalue as many times as the side is long. */
static PetscErrorCode ZeroEigenvalues(void)
{
  Mat      A, F;
  PetscInt inertia[3];

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreateWithPhases("laplace2d:14", PETSC_TRUE, &A));
  PetscCall(MatShift(A, -4));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_null_pivots", NULL));
  PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_salvo_null_pivots"));
  CountEigenvalues(2, 14, 4, inertia);
  PetscCall(ExpectInertia(F, inertia));
  PetscCall(ExpectSolves(F, A));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A saddle point has one negative eigenvalue for each pressure, whatever the user says about definiteness. */
static PetscErrorCode Stokes(void)
{
  const char *const names[] = {"stokes:2", "stokes:20", "stokes:48", "stokes3d:9"};
  const PetscInt    cells[] = {2 * 2, 20 * 20, 48 * 48, 9 * 9 * 9};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    Mat      A, F;
    PetscInt n;

    Describe("%s", names[k]);
    PetscCall(WorkloadUnderTest(names[k], &A));
    PetscCall(MatGetSize(A, &n, NULL));
    PetscCall(ExpectFactors(A, MAT_FACTOR_LU));
    if (k % 2) PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));
    PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
    PetscCall(HermitianUnderTest() ? ExpectInertia(F, (PetscInt[]){cells[k] - 1, 0, n - cells[k] + 1}) : ExpectNoInertia(F));
    PetscCall(ExpectSolves(F, A));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LikeMumps(void)
{
  const char *const names[] = {"tuma2", "bratu3d", "hangGlider_2"};

  PetscFunctionBeginUser;
  /* With its default workspace MUMPS gives up on delayed pivots. */
  PetscCall(PetscOptionsSetValue(NULL, "-mat_mumps_icntl_14", "1000"));
  FOR_EACH(k, names) {
    Mat      A, F, oracle;
    PetscInt inertia[3];

    Describe("%s", names[k]);
    PetscCall(WorkloadCreate(names[k], &A));
    PetscCall(MatGetFactor(A, MATSOLVERMUMPS, MAT_FACTOR_CHOLESKY, &oracle));
    PetscCall(FactorSymbolic(oracle, A));
    PetscCall(FactorNumeric(oracle, A));
    PetscCall(MatGetInertia(oracle, &inertia[0], NULL, NULL));
    PetscCall(MatGetSize(A, &inertia[2], NULL));
    inertia[1] = 0;
    inertia[2] -= inertia[0];
    PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
    PetscCall(ExpectInertia(F, inertia));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&oracle));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"shifted_laplacians", ShiftedLaplacians}, {"zero_eigenvalues", ZeroEigenvalues}, {"stokes", Stokes}, {"like_mumps", LikeMumps}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/* MUMPS has no inertia for complex scalars, and single precision cannot tell the signs of these matrices' smallest eigenvalues. */

/*TEST

  test:
    args: -mat_salvo_backend {{auto host cuda}separate output} -only shifted_laplacians,zero_eigenvalues,stokes
    output_file: output/inertia.out

  test:
    suffix: mumps
    requires: matrices mumps double !complex
    timeoutfactor: 2
    args: -mat_salvo_backend {{host cuda}separate output} -only like_mumps
    output_file: output/inertia_mumps.out

TEST*/
