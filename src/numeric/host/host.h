/* The host back end's operations that have files of their own. */
#pragma once

#include <petscblaslapack.h>
#include <salvo/private/backend.h>

int         SalvoHostFactor(const SalvoFactorStage *stage, SalvoStream stream);
SalvoOffset SalvoHostSolveWorkspace(const SalvoSweeps *sweeps);
int         SalvoHostSolve(const SalvoSweeps *sweeps, SalvoStream stream);

/* C = alpha op(A) op(B) + beta C, where op is "N" or "T". */
static inline void SalvoGemm(const char *opA, const char *opB, PetscBLASInt m, PetscBLASInt n, PetscBLASInt k, SalvoScalar alpha,
                             const SalvoScalar *a, PetscBLASInt lda, const SalvoScalar *b, PetscBLASInt ldb, SalvoScalar beta, SalvoScalar *c,
                             PetscBLASInt ldc)
{
  const PetscBLASInt one = 1;

  if (n == 1 && k && *opB == 'N') BLASgemv_(opA, *opA == 'N' ? &m : &k, *opA == 'N' ? &k : &m, &alpha, a, &lda, b, &one, &beta, c, &one);
  else BLASgemm_(opA, opB, &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc);
}
