/* The frame of the solver's tests. One process runs many cases and goes on past a failed one, since starting CUDA is slow. */
#pragma once

#include <salvo.h>
#include "support.h"

typedef struct {
  const char *name;
  PetscErrorCode (*run)(void);
} Check;

/* The whole of a test's main(): runs the checks, or those that -only lists, and prints each one's verdict. */
int ChecksRun(int argc, char **argv, const char *help, const Check checks[], size_t count);

/* In a complex build, a check that asks this runs twice: for Hermitian matrices, and then for complex symmetric ones. */
PetscBool HermitianUnderTest(void);

/* The entry across the diagonal from this one, in the kind of matrix under test. */
PetscScalar Mirror(PetscScalar entry);

/* A workload that, if it is symmetric, is of that kind. */
PetscErrorCode WorkloadUnderTest(const char *name, Mat *A);

/* Tells PETSc that A is of that kind. */
PetscErrorCode MarkSymmetry(Mat A);

/* The block size wanted, or 1 where PETSc has no other: for a complex Hermitian SBAIJ matrix. */
PetscInt FormatBlockSize(MatType format, PetscInt wanted);

/* Names the case that the next failures belong to. */
void Describe(const char *format, ...) PETSC_ATTRIBUTE_FORMAT(1, 2);
void Expect(bool condition, const char *format, ...) PETSC_ATTRIBUTE_FORMAT(2, 3);

/* Between these two calls an error is returned quietly. The second gives its message, or "" if there was none. */
PetscErrorCode ErrorCatchBegin(void);
PetscErrorCode ErrorCatchEnd(const char **message);

/* The symbolic and numeric calls for F's factor type, with the settings that PCLU and PCCHOLESKY pass by default. */
PetscErrorCode FactorSymbolic(Mat F, Mat A);
PetscErrorCode FactorNumeric(Mat F, Mat A);

/* Both calls on a new Salvo factor. */
PetscErrorCode FactorCreate(Mat A, MatFactorType type, Mat *F);

/* The accuracy that Salvo promises for b = A times a random vector. */
void ExpectAccurate(const char *what, Accuracy accuracy);

/* What -mat_salvo_backend names. A prefixed factor, or a PCSALVO, does not see that option, so a test passes it on. */
const char *BackendUnderTest(void);

/* F ran on the back end that -mat_salvo_backend names, with kernels if and only if that is cuda. */
PetscErrorCode ExpectBackend(Mat F);

/* F has no error, and all four kinds of solve are accurate for A, an AIJ matrix on the host. */
PetscErrorCode ExpectSolves(Mat F, Mat A);

/* The same for a new factor of A. */
PetscErrorCode ExpectFactors(Mat A, MatFactorType type);

/* F has an error, and its solves give no finite number. */
PetscErrorCode ExpectFailed(Mat F);

/* F either solves A x = b accurately or says that it did not. */
PetscErrorCode ExpectHonest(Mat F, Mat A, Vec b, PetscBool *solved);

/* expected holds the numbers of negative, zero and positive eigenvalues. */
PetscErrorCode ExpectInertia(Mat F, const PetscInt expected[3]);

/* F is the factor of a complex symmetric matrix, and says so when asked for the inertia. */
PetscErrorCode ExpectNoInertia(Mat F);

/* F's determinant is that of A, a MATSEQAIJ, to within this relative error. */
PetscErrorCode ExpectDeterminant(Mat F, Mat A, PetscReal tolerance);

/* The oracles work on square arrays stored by columns. Zeros are left out of the sparse form. */
PetscErrorCode DenseToSparse(PetscInt n, const PetscScalar a[], Mat *A);
PetscErrorCode DenseSingularValues(PetscInt n, const PetscScalar a[], PetscReal descending[]);
PetscErrorCode DenseInertia(PetscInt n, const PetscScalar a[], PetscInt inertia[3]);
PetscErrorCode DenseSolve(PetscInt n, const PetscScalar a[], Vec b, Vec x);

/* The determinant of a MATSEQAIJ is phase * exp(logarithm). */
PetscErrorCode DenseDeterminant(Mat A, double *logarithm, PetscScalar *phase);

/* Creates the dense Schur complement on a set of a MATSEQAIJ's rows. */
PetscErrorCode DenseSchurComplement(Mat A, IS set, Mat *S);

/* A random number with a magnitude in [0.1, 1], and any sign or phase. */
PetscScalar RandomEntry(uint64_t *state);

/* A MATSEQAIJ with such entries on its antidiagonal, and elsewhere with this density. For Cholesky it is of the kind under test. */
PetscErrorCode RandomMatrixCreate(PetscInt n, double density, MatFactorType type, uint64_t seed, Mat *A);

#define FOR_EACH_FACTOR_TYPE(type) for (MatFactorType type = MAT_FACTOR_LU; type <= MAT_FACTOR_CHOLESKY; type++)
#define FOR_EACH(k, array)         for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(array); k++)
