/* Salvo's public interface. A program that loads the library with -dll_append needs none of it. */
#pragma once

#include <petscpc.h>

#define MATSOLVERSALVO "salvo"
#define PCSALVO        "salvo"

PETSC_EXTERN PetscErrorCode SalvoInitializePackage(void);

/*S
  MatSalvoInfo - What a Salvo factor holds and what it took to get it right

  Note:
  `MatView()` and `-ksp_view` print the same figures.

.seealso: `MatSalvoGetInfo()`
S*/
typedef struct {
  const char    *backend;         /* "cuda" or "host" */
  const char    *backendReason;   /* why that one */
  const char    *ordering;        /* "dissection", "metis", "amd" or "given" */
  PetscLogDouble entries;         /* structural nonzeros of the factors, without padding */
  PetscLogDouble flops;           /* of one factorization, in real arithmetic, without padding */
  PetscLogDouble bytes;           /* held now by the back end */
  PetscLogDouble peakBytes;       /* the most it has held */
  PetscReal      growth;          /* of the scaled factors; 1 means none */
  PetscInt       fronts;          /* frontal matrices; 0 if the host eliminates entry by entry */
  PetscInt       analyses;        /* plans built so far; a refactorization adds none unless pivoting escalates */
  PetscBool      matched;         /* a matching and its scaling are in use */
  PetscBool      checked;         /* each solve's residual is checked */
  PetscInt       delayedPivots;   /* moved to a later front by the last pivot search */
  PetscInt       nullPivots;      /* taken as zero */
  PetscInt       refinementSteps; /* of the last solve */
  PetscInt64     kernelLaunches;  /* by this factor so far; 0 on the host back end */
  PetscBool      hermitian;       /* a Cholesky factor's matrix is Hermitian, as a real one is, and not complex symmetric */
} MatSalvoInfo;

PETSC_EXTERN PetscErrorCode MatSalvoGetInfo(Mat, MatSalvoInfo *);
PETSC_EXTERN PetscErrorCode MatSalvoGetLogDeterminant(Mat, PetscScalar *, PetscInt *);
PETSC_EXTERN PetscErrorCode MatSalvoEstimateCondition(Mat, PetscReal *);

/*S
  MatSalvoLevel - One level of a factor's tree of fronts, and the GPU time that it takes

.seealso: `MatSalvoTimeLevels()`
S*/
typedef struct {
  PetscInt       fronts;
  PetscInt       tile;                      /* 32 or 64: which kernels work on it */
  PetscLogDouble entries, flops;            /* of its fronts, with the zeros that they store */
  PetscLogDouble factor, forward, backward; /* seconds */
} MatSalvoLevel;

PETSC_EXTERN PetscErrorCode MatSalvoTimeLevels(Mat, PetscInt, PetscInt *, MatSalvoLevel *[]);

PETSC_EXTERN PetscErrorCode VecSalvoAdopt(Vec);
PETSC_EXTERN PetscErrorCode VecSalvoBlockDot(PetscInt, const Vec[], PetscInt, const Vec[], PetscScalar[]);
PETSC_EXTERN PetscErrorCode VecSalvoBlockAXPY(PetscInt, Vec[], PetscInt, Vec[], const PetscScalar[]);

PETSC_EXTERN PetscErrorCode PCSalvoSetBlocks(PC, PetscInt, const IS[]);
PETSC_EXTERN PetscErrorCode PCSalvoGetFailures(PC, PetscInt *, PetscInt *[]);

/*S
  SalvoBatch - The sizes and the pivots of many small dense matrices

.seealso: `SalvoBatchCreate()`
S*/
typedef struct _n_SalvoBatch *SalvoBatch;

PETSC_EXTERN PetscErrorCode SalvoBatchCreate(PetscMemType, PetscInt, PetscInt, const PetscInt[], SalvoBatch *);
PETSC_EXTERN PetscErrorCode SalvoBatchDestroy(SalvoBatch *);
PETSC_EXTERN PetscErrorCode SalvoBatchLUFactor(SalvoBatch, PetscScalar[]);
PETSC_EXTERN PetscErrorCode SalvoBatchLUSolve(SalvoBatch, PetscBool, PetscInt, const PetscScalar[], PetscScalar[]);
PETSC_EXTERN PetscErrorCode SalvoBatchGetFailures(SalvoBatch, PetscInt *, PetscInt *[]);
