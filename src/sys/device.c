/* Finds the GPU and the stream to work on. */
#include <petscdevice.h>
#include <salvo/private/sys.h>

PetscClassId SALVO_CLASSID;

PetscErrorCode SalvoDeviceCheck(const char **reason)
{
  PetscFunctionBegin;
#ifdef SALVO_HAVE_CUDA
  int count = 0, device, major;

  if (cudaGetDeviceCount(&count) != cudaSuccess || !count) {
    (void)cudaGetLastError();
    *reason = "no GPU was found";
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  /* A PETSc with CUDA chooses this rank's device. */
  if (PetscDefined(HAVE_CUDA)) PetscCall(PetscDeviceInitialize(PETSC_DEVICE_CUDA));
  SalvoCallCUDA(cudaGetDevice(&device));
  SalvoCallCUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
  *reason = major >= 8 ? NULL : "the GPU is older than compute capability 8.0";
#else
  *reason = "Salvo was built without nvcc";
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoDeviceGetStream(SalvoStream *stream)
{
  PetscFunctionBegin;
  *stream = NULL;
#if PetscDefined(HAVE_CUDA)
  PetscDeviceContext context;
  PetscDeviceType    type;
  void              *handle;

  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextGetDeviceType(context, &type));
  if (type == PETSC_DEVICE_CUDA) {
    PetscCall(PetscDeviceContextGetStreamHandle(context, &handle));
    *stream = *(SalvoStream *)handle;
  }
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc runs VecSet(), VecCopy() and their kin on the null stream even when its current one is not ordered with that. Salvo's work
   therefore follows both streams, and holds both up. */
PetscErrorCode SalvoStreamBegin(SalvoStream *stream)
{
  PetscDeviceContext context;

  PetscFunctionBegin;
  PetscCall(SalvoDeviceGetStream(stream));
  if (!*stream) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextWaitForContext(context, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoStreamEnd(SalvoStream stream)
{
  PetscDeviceContext context;

  PetscFunctionBegin;
  if (!stream) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextWaitForContext(NULL, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}
