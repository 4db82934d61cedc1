/* Salvo's kernels behind PETSc's CUDA vectors and aijcusparse matrices. All but the two registrations need a PETSc with CUDA. */
#pragma once

#include <petscksp.h>
#include <salvo/private/multivec.h>

#if PetscDefined(HAVE_CUDA) && defined(SALVO_HAVE_CUDA) && PETSC_VERSION_GE(3, 26, 0)
#define SALVO_HAVE_VEC_OPS 1
#endif

PETSC_INTERN PetscErrorCode SalvoVecRegister(void);
PETSC_INTERN PetscErrorCode SalvoSpmvRegister(void);

#ifdef SALVO_HAVE_VEC_OPS
/* Whether an option that is on by default is on, and the card can run the kernels. */
PETSC_INTERN PetscErrorCode SalvoOverrideIsOn(PetscObject object, const char option[], PetscBool *on);

/* An operation on the device, logged as event. Its end waits for the stream if PETSc's stream type asks for that. */
PETSC_INTERN PetscErrorCode SalvoOperationBegin(PetscLogEvent event, SalvoStream *stream);
PETSC_INTERN PetscErrorCode SalvoOperationEnd(PetscLogEvent event, SalvoStream stream, PetscLogDouble flops);

/* Device addresses for vectors of any type. Those that live on the host are staged through copies. */
typedef struct {
  PetscInt              count;
  const Vec            *vecs;
  PetscMemoryAccessMode mode;
  SalvoStream           stream;
  PetscScalar         **own;    /* [count] what PETSc gave */
  PetscScalar         **device; /* [count] the same, or a copy */
} SalvoOperands;

PETSC_INTERN PetscErrorCode SalvoOperandsGet(PetscInt count, const Vec vecs[], PetscMemoryAccessMode, SalvoStream, SalvoOperands *);
PETSC_INTERN PetscErrorCode SalvoOperandsRestore(SalvoOperands *);

static inline const PetscScalar *const *SalvoInputs(const SalvoOperands *operands)
{
  return (const PetscScalar *const *)operands->device;
}

/* The operations, on this rank's entries. Their layouts are those of SalvoDots and SalvoUpdate. */
PETSC_INTERN PetscErrorCode SalvoVecDots(SalvoConjugation, PetscInt nx, const Vec x[], PetscInt ny, const Vec y[], PetscScalar results[]);
PETSC_INTERN PetscErrorCode SalvoVecUpdate(PetscInt ny, const Vec y[], PetscScalar beta, PetscInt nx, const Vec x[], const PetscScalar c[]);

/* Orthogonalizes a vector on one rank, and keeps its norm for the next call of VecNorm(). */
PETSC_INTERN PetscErrorCode SalvoVecProject(Vec v, PetscInt count, const Vec basis[], PetscScalar h[]);

PETSC_INTERN PetscErrorCode SalvoVecOpsRegisterEvents(void);
PETSC_INTERN void           SalvoVecOpsInstall(Vec);
PETSC_INTERN PetscBool      SalvoVecOpsInstalled(Vec);
PETSC_INTERN PetscErrorCode SalvoGramSchmidtRegister(void);

typedef enum { SALVO_SPMV_DIRECT, SALVO_SPMV_TRANSPOSE, SALVO_SPMV_HERMITIAN } SalvoSpmvForm;

PETSC_INTERN PetscErrorCode SalvoSpmvRegisterEvents(void);
PETSC_INTERN PetscErrorCode SalvoSpmvApply(Mat A, SalvoIndex entries, SalvoSpmvForm form, Vec x, Vec addend, Vec y);
PETSC_INTERN PetscErrorCode SalvoSpmvForget(Mat A);
#endif
