/* The host back end's dense work, which is compiled once for each width of vector register. */
#pragma once

#include <petscblaslapack.h>
#include <salvo/private/backend.h>

#define SALVO_MOST_LANES 8

typedef struct {
  void (*factor)(const SalvoFactorStage *stage);
  void (*solve)(const SalvoSweeps *sweeps);
  void (*multiply)(const SalvoCsr *A, const SalvoSpmvOperands *operands, SalvoScalar *work);
} SalvoHostKernels;

#if defined(__x86_64__) && !SALVO_COMPLEX && !SALVO_SINGLE
#define SALVO_HAVE_AVX_KERNELS 1 /* the first two */
#endif
PETSC_INTERN const SalvoHostKernels SalvoAvx512Kernels, SalvoAvx2Kernels, SalvoPortableKernels;

/* dense.c */
PETSC_INTERN int SalvoHostDenseFactor(const SalvoDenseSet *set, SalvoStream stream);
PETSC_INTERN int SalvoHostDenseWatch(const SalvoDenseWatch *watch, SalvoStream stream);
PETSC_INTERN int SalvoHostDenseSolve(const SalvoDenseSolve *solve, SalvoStream stream);

static inline SalvoIndex SalvoWholeVectors(SalvoIndex count, SalvoIndex lanes)
{
  return (count + lanes - 1) & -lanes;
}

/* C += alpha A B^T */
static inline void SalvoGemm(PetscBLASInt m, PetscBLASInt n, PetscBLASInt k, SalvoScalar alpha, const SalvoScalar *a, PetscBLASInt lda,
                             const SalvoScalar *b, PetscBLASInt ldb, SalvoScalar *c, PetscBLASInt ldc)
{
  const SalvoScalar one = 1;

  BLASgemm_("N", "T", &m, &n, &k, &alpha, a, &lda, b, &ldb, &one, c, &ldc);
}
