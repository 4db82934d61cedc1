/* What the tests and the benchmarks share. */
#pragma once

#include <salvo/private/scalar.h>
#include <tutorial.h>

/* For tolerances. Where one would be near 1 in single precision, and so test nothing, SALVO_BY_PRECISION() gives each its own. */
#define ROUNDING SALVO_SCALED

/* The real operations in a multiplication and an addition of scalars. */
#define FLOPS_PER_TERM (2.0 * SALVO_PARTS * SALVO_PARTS)

/* For printing a scalar. */
#define SCALAR_FMT      "%.17g%+.17gi"
#define SCALAR_PARTS(z) (double)PetscRealPart(z), (double)PetscImaginaryPart(z)

/* Creates a MATSEQAIJ, the same one on every run, from "generator:size", from the name of a matrix in $SALVO_MATRICES or from a file.
     poisson2d, poisson3d      symmetric 5- and 7-point operators with varying coefficients; the size is the grid's side
     convdiff2d, convdiff3d    their unsymmetric forms
     laplace2d, laplace3d      their constant-coefficient forms, whose spectra are known
     shifted3d                 laplace3d minus half the identity: indefinite
     helmholtz2d, helmholtz3d  poisson2d and poisson3d with a damped wave number: complex symmetric and indefinite
     box3d, solid3d            the 27-point operator, with one and with three unknowns a node
     thin2d, thin3d            poisson2d and poisson3d on a domain of that length, 16 or 8 x 8 nodes across
     tridiagonal, banded       symmetric, of that many rows, with 1 and 20 diagonals on each side
     dense                     the same with every diagonal
     feeder                    a radial network of that many nodes: a line with 15 loads at every fifth node
     stokes, stokes3d          staggered-grid saddle points with one pressure removed
     tri, tet                  weighted Laplacians of Delaunay meshes of that many points, numbered by reverse Cuthill-McKee
     rmat                      a Graph500 graph of 2^size vertices */
PETSC_EXTERN PetscErrorCode WorkloadCreate(const char *name, Mat *A);

/* A workload with springs between that many random pairs of unknowns. */
PetscErrorCode LinkedWorkloadCreate(const char *name, PetscInt links, Mat *A);

/* The same, but in a complex build a real matrix A becomes D A D^H, or else D A D, for a diagonal D of random phases. That keeps the
   magnitudes and the singular values, and the first form the eigenvalues too. A symmetric A becomes Hermitian, or complex symmetric. */
PETSC_EXTERN PetscErrorCode WorkloadCreateWithPhases(const char *name, PetscBool hermitian, Mat *A);

/* A scrambling of 64 bits, so that seeds and indices give the same numbers on every machine. */
static inline uint64_t Hash(uint64_t key)
{
  for (int round = 0; round < 2; round++) key = (key ^ key >> 31) * 0x9e3779b97f4a7c15u + 0x632be59bd9b4e019u;
  return key ^ key >> 29;
}

/* The next number in [0, 1) of the sequence at *state. */
static inline double RandomUniform(uint64_t *state)
{
  return (double)(Hash(Hash(++*state)) >> 11) * 0x1p-53;
}

/* The next scalar of that sequence, with each of its parts in [-1, 1). */
PETSC_EXTERN PetscScalar RandomScalar(uint64_t *state);

/* Fill with such scalars, which depend on the seed alone. */
PETSC_EXTERN PetscErrorCode RandomFillVec(Vec x, uint64_t seed);
PETSC_EXTERN PetscErrorCode RandomFillDense(Mat X, uint64_t seed);

/* Fails unless this rank's entries of y are within the tolerance of expected's, relative to the largest of those. */
PETSC_EXTERN PetscErrorCode VectorsCompare(const char *what, Vec y, Vec expected, PetscReal tolerance);

/* Sets up A, which has its sizes and type, and assembles it from this rank's rows of a sequential matrix. */
PETSC_EXTERN PetscErrorCode MatrixCopyOwnRows(Mat whole, Mat A);

/* This rank's rows of a sequential matrix, as a new matrix of the given type on PETSC_COMM_WORLD, filled by MatSetValues(). */
PETSC_EXTERN PetscErrorCode MatrixDistribute(Mat whole, MatType type, Mat *A);

/* Creates host matrices B, with A (or its transpose) times a random vector in each column, and X, zero and of the same shape. */
PETSC_EXTERN PetscErrorCode SystemCreate(Mat A, PetscBool transposed, PetscInt columns, Mat *X, Mat *B);

/* The worst of AccuracyMeasure() over the columns of two dense matrices. */
PETSC_EXTERN PetscErrorCode AccuracyMeasureColumns(Mat A, PetscBool transposed, Mat X, Mat B, Accuracy *worst);

/* Whether this build can run kernels on this machine. */
PETSC_EXTERN PetscBool DeviceIsPresent(void);

/* Seconds on a steady clock, read once the GPU is idle. */
PETSC_EXTERN PetscErrorCode ClockRead(double *seconds);

/* The time of a single call, cold or not. */
PETSC_EXTERN PetscErrorCode TimeOnce(PetscErrorCode (*call)(void *), void *context, double *seconds);

/* Sorts the samples. */
PETSC_EXTERN double Median(int count, double samples[]);

/* The median time of one call, after a warm-up. Samples are taken for about `budget` seconds, each of `batch` calls in a row. */
PETSC_EXTERN PetscErrorCode TimeMedian(PetscErrorCode (*call)(void *), void *context, int batch, double budget, double *seconds);

typedef struct {
  char   name[256];
  double bandwidth; /* bytes read per second */
  double flopRate;  /* real operations per second of a large GEMM in PETSc's scalars */
} Card;

/* Measures the limits from which floors are computed. Needs a GPU. */
PETSC_EXTERN PetscErrorCode CardMeasure(Card *card);
