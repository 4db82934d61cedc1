/* Dense LAPACK as an oracle. */
#include <petscblaslapack.h>
#include "check.h"

PetscScalar RandomEntry(uint64_t *state)
{
  const double u = 1.8 * RandomUniform(state) - 0.9, entry = u < 0 ? u - 0.1 : u + 0.1;
  const double angle = SALVO_COMPLEX ? M_PI * RandomUniform(state) : 0;

  return SalvoFromParts(entry * cos(angle), entry * sin(angle));
}

PetscErrorCode RandomMatrixCreate(PetscInt n, double density, MatFactorType type, uint64_t seed, Mat *A)
{
  const bool   mirrored = type == MAT_FACTOR_CHOLESKY;
  uint64_t     state = Hash(seed);
  PetscScalar *a;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(n * n, &a));
  for (PetscInt k = 0; k < n * n; k++) {
    const PetscInt i = k % n, j = k / n;

    if (mirrored && i < j) a[k] = Mirror(a[j + i * n]);
    else if (i + j == n - 1 || RandomUniform(&state) < density) a[k] = RandomEntry(&state);
    if (mirrored && i == j) a[k] = SalvoRealIf(HermitianUnderTest(), a[k]);
  }
  PetscCall(DenseToSparse(n, a, A));
  PetscCall(PetscFree(a));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseToSparse(PetscInt n, const PetscScalar a[], Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, n, NULL, A));
  for (PetscInt i = 0; i < n; i++)
    for (PetscInt j = 0; j < n; j++)
      if (a[i + j * n] != 0) PetscCall(MatSetValue(*A, i, j, a[i + j * n], INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* LAPACK's complex routines take a second workspace. */
#if SALVO_COMPLEX
#define WORKSPACE(work, size, real) work, size, real
#else
#define WORKSPACE(work, size, real) work, size
#endif

/* The eigenvalues of a Hermitian matrix, ascending, or the singular values, descending. */
static PetscErrorCode Spectrum(PetscInt n, const PetscScalar a[], PetscBool singular, PetscReal values[])
{
  PetscBLASInt size = (PetscBLASInt)n, workSize = 70 * size, one = 1, status;
  PetscScalar *copy, *work;
  PetscReal   *real;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(n * n, &copy, workSize, &work, 5 * n, &real));
  PetscCall(PetscArraycpy(copy, a, n * n));
  if (singular)
    LAPACKgesvd_("N", "N", &size, &size, copy, &size, values, NULL, &one, NULL, &one, WORKSPACE(work, &workSize, real), &status);
  else LAPACKsyev_("N", "L", &size, copy, &size, values, WORKSPACE(work, &workSize, real), &status);
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK returned %d", (int)status);
  PetscCall(PetscFree3(copy, work, real));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseSingularValues(PetscInt n, const PetscScalar a[], PetscReal descending[])
{
  return Spectrum(n, a, PETSC_TRUE, descending);
}

PetscErrorCode DenseInertia(PetscInt n, const PetscScalar a[], PetscInt inertia[3])
{
  PetscReal *eigenvalues;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(n, &eigenvalues));
  PetscCall(Spectrum(n, a, PETSC_FALSE, eigenvalues));
  const PetscReal hidden = n * PETSC_MACHINE_EPSILON * PetscMax(-eigenvalues[0], eigenvalues[n - 1]);

  inertia[0] = inertia[1] = inertia[2] = 0;
  for (PetscInt i = 0; i < n; i++) inertia[1 + (eigenvalues[i] > hidden) - (eigenvalues[i] < -hidden)]++;
  PetscCall(PetscFree(eigenvalues));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseSolve(PetscInt n, const PetscScalar a[], Vec b, Vec x)
{
  Mat          LU;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, n, n, NULL, &LU));
  PetscCall(MatDenseGetArrayWrite(LU, &values));
  PetscCall(PetscArraycpy(values, a, n * n));
  PetscCall(MatDenseRestoreArrayWrite(LU, &values));
  PetscCall(MatLUFactor(LU, NULL, NULL, NULL));
  PetscCall(MatSolve(LU, b, x));
  PetscCall(MatDestroy(&LU));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseDeterminant(Mat A, double *logarithm, PetscScalar *phase)
{
  Mat          D;
  PetscScalar *a;
  PetscInt     size;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &size, NULL));
  PetscCall(MatConvert(A, MATSEQDENSE, MAT_INITIAL_MATRIX, &D));

  PetscBLASInt n = (PetscBLASInt)size, *swaps, status;

  PetscCall(PetscMalloc1(n, &swaps));
  PetscCall(MatDenseGetArray(D, &a));
  LAPACKgetrf_(&n, &n, a, &n, swaps, &status);
  PetscCheck(!status, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK returned %d", (int)status);
  *logarithm = 0;
  *phase = 1;
  for (PetscBLASInt k = 0; k < n; k++) {
    const PetscReal magnitude = PetscAbsScalar(a[k + k * n]);

    *logarithm += log(magnitude);
    *phase *= a[k + k * n] / (swaps[k] == k + 1 ? magnitude : -magnitude);
  }
  PetscCall(MatDenseRestoreArray(D, &a));
  PetscCall(PetscFree(swaps));
  PetscCall(MatDestroy(&D));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseSchurComplement(Mat A, IS set, Mat *S)
{
  IS       parts[2] = {NULL, set}, sorted;
  Mat      blocks[2][2], solved, product;
  PetscInt n, size;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(ISGetSize(set, &size));
  PetscCall(ISDuplicate(set, &sorted));
  PetscCall(ISSort(sorted));
  PetscCall(ISComplement(sorted, 0, n, &parts[0]));
  for (int k = 0; k < 4; k++) {
    Mat *block = &blocks[k / 2][k % 2];

    PetscCall(MatCreateSubMatrix(A, parts[k / 2], parts[k % 2], MAT_INITIAL_MATRIX, block));
    PetscCall(MatConvert(*block, MATSEQDENSE, MAT_INPLACE_MATRIX, block));
  }
  *S = blocks[1][1];
  if (size && size < n) {
    PetscCall(MatLUFactor(blocks[0][0], NULL, NULL, NULL));
    PetscCall(MatDuplicate(blocks[0][1], MAT_DO_NOT_COPY_VALUES, &solved));
    PetscCall(MatMatSolve(blocks[0][0], blocks[0][1], solved));
    PetscCall(MatMatMult(blocks[1][0], solved, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &product));
    PetscCall(MatAXPY(*S, -1, product, SAME_NONZERO_PATTERN));
    PetscCall(MatDestroy(&product));
    PetscCall(MatDestroy(&solved));
  }
  for (int k = 0; k < 3; k++) PetscCall(MatDestroy(&blocks[k / 2][k % 2]));
  PetscCall(ISDestroy(&parts[0]));
  PetscCall(ISDestroy(&sorted));
  PetscFunctionReturn(PETSC_SUCCESS);
}
