/* What every part of the library needs: the device, its stream, and CUDA's errors as PETSc's. */
#pragma once

#include <petscsys.h>
#include <salvo/private/types.h>

#if PETSC_VERSION_LT(3, 24, 0) || PETSC_VERSION_GE(3, 27, 0)
#error "Salvo needs PETSc 3.24, 3.25 or 3.26"
#endif
#if !PetscDefined(USE_REAL_DOUBLE) && !PetscDefined(USE_REAL_SINGLE)
#error "Salvo needs a PETSc with single or double precision"
#endif

#ifdef SALVO_HAVE_CUDA
#include <cuda_runtime_api.h>

/* For runtime calls and for Salvo's launchers, which return a cudaError_t. */
#define SalvoCallCUDA(...)                                                                                                                 \
  do {                                                                                                                                     \
    const cudaError_t status_ = (cudaError_t)(__VA_ARGS__);                                                                                \
    PetscCheck(status_ == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA: %s", cudaGetErrorString(status_));                           \
  } while (0)
#endif

PETSC_INTERN PetscClassId SALVO_CLASSID; /* owns Salvo's log events */

/* Sets *reason to NULL if kernels can run, and otherwise to why not. */
PETSC_INTERN PetscErrorCode SalvoDeviceCheck(const char **reason);

/* The stream that PETSc is using now. It may change between calls. */
PETSC_INTERN PetscErrorCode SalvoDeviceGetStream(SalvoStream *stream);

/* Give that stream, and bracket the work that is queued on it. */
PETSC_INTERN PetscErrorCode SalvoStreamBegin(SalvoStream *stream);
PETSC_INTERN PetscErrorCode SalvoStreamEnd(SalvoStream stream);

#define SALVO_MOST_THREADS 16 /* past this, memory is the limit */

/* For OpenMP regions, inside which no PETSc call may be made. */
PETSC_INTERN int SalvoThreads(void);
PETSC_INTERN int SalvoThreadsFor(SalvoOffset entries);

static inline SalvoIndex SalvoChunkStart(SalvoIndex count, int chunk, int chunks)
{
  return (SalvoIndex)((SalvoOffset)count * chunk / chunks);
}

/* From now on this rank has the cores of that many, since the others wait. */
PETSC_INTERN void SalvoThreadsActFor(int ranks);

/* Whether those that wait keep a core each, which lets them go on at once. They do if that takes at most a quarter. */
PETSC_INTERN PetscBool SalvoWaitersKeepCores(int ranks);

/* Does each piece once, starting them in order, on the caller and on helpers: about that many threads in all, if the rank has them. Returns
   0, or the error of some piece. */
typedef int      SalvoPieceJob(void *context, size_t piece);
PETSC_INTERN int SalvoShareOut(size_t count, size_t threads, SalvoPieceJob *job, void *context);

#define SALVO_HUGE_PAGE ((size_t)1 << 21)

/* As PetscMalloc1(), for an array that will be filled. With small pages, its page faults would cost more than that. */
#define SalvoMallocDense(count, array) (PetscMalloc1(count, array) ?: SalvoPreferHugePages(*(array), (count) * sizeof(**(array))))

PETSC_INTERN PetscErrorCode SalvoPreferHugePages(void *memory, size_t bytes);
