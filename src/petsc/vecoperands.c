/* What the vector and matrix operations share: their switch, their log, and device addresses for their operands. */
#include <salvo/private/vecops.h>

#ifdef SALVO_HAVE_VEC_OPS
#include <petsc/private/deviceimpl.h>
#include <petsc/private/vecimpl.h>

PetscErrorCode SalvoOverrideIsOn(PetscObject object, const char option[], PetscBool *on)
{
  const char *obstacle = NULL;

  PetscFunctionBegin;
  *on = PETSC_TRUE;
  PetscCall(PetscOptionsGetBool(NULL, NULL, option, on, NULL));
  if (*on) PetscCall(SalvoDeviceCheck(&obstacle));
  if (obstacle) {
    PetscCall(PetscInfo(object, "%s has no effect: %s\n", option, obstacle));
    *on = PETSC_FALSE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoOperationBegin(PetscLogEvent event, SalvoStream *stream)
{
  PetscFunctionBegin;
  PetscCall(SalvoStreamBegin(stream));
  PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));
  PetscCall(PetscLogGpuTimeBegin());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoOperationEnd(PetscLogEvent event, SalvoStream stream, PetscLogDouble flops)
{
  PetscDeviceContext context;

  PetscFunctionBegin;
  PetscCall(PetscLogGpuTimeEnd());
  PetscCall(PetscLogGpuFlops(flops));
  PetscCall(SalvoStreamEnd(stream));
  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextSynchronizeIfWithBarrier_Internal(context));
  PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoOperandsGet(PetscInt count, const Vec vecs[], PetscMemoryAccessMode mode, SalvoStream stream, SalvoOperands *operands)
{
  PetscFunctionBegin;
  *operands = (SalvoOperands){count, vecs, mode, stream, NULL, NULL};
  PetscCall(PetscMalloc2(count, &operands->own, count, &operands->device));
  for (PetscInt i = 0; i < count; i++) {
    const size_t  bytes = vecs[i]->map->n * sizeof(PetscScalar);
    PetscScalar **own = &operands->own[i], **device = &operands->device[i];
    PetscMemType  type;

    if (mode == PETSC_MEMORY_ACCESS_READ) PetscCall(VecGetArrayReadAndMemType(vecs[i], (const PetscScalar **)own, &type));
    else if (mode == PETSC_MEMORY_ACCESS_WRITE) PetscCall(VecGetArrayWriteAndMemType(vecs[i], own, &type));
    else PetscCall(VecGetArrayAndMemType(vecs[i], own, &type));
    *device = *own;
    if (PetscMemTypeDevice(type) || !bytes) continue;
    SalvoCallCUDA(cudaMallocAsync((void **)device, bytes, stream));
    if (!PetscMemoryAccessRead(mode)) continue;
    SalvoCallCUDA(cudaMemcpyAsync(*device, *own, bytes, cudaMemcpyHostToDevice, stream));
    PetscCall(PetscLogCpuToGpu(bytes));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoOperandsRestore(SalvoOperands *operands)
{
  const PetscMemoryAccessMode mode = operands->mode;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < operands->count; i++) {
    Vec           v = operands->vecs[i];
    PetscScalar **own = &operands->own[i], *device = operands->device[i];

    if (device != *own) {
      const size_t bytes = v->map->n * sizeof(PetscScalar);

      if (PetscMemoryAccessWrite(mode)) {
        SalvoCallCUDA(cudaMemcpyAsync(*own, device, bytes, cudaMemcpyDeviceToHost, operands->stream));
        PetscCall(PetscLogGpuToCpu(bytes));
      }
      SalvoCallCUDA(cudaFreeAsync(device, operands->stream));
      /* Copies in either direction may still be under way if the host array is pinned. */
      SalvoCallCUDA(cudaStreamSynchronize(operands->stream));
    }
    if (mode == PETSC_MEMORY_ACCESS_READ) PetscCall(VecRestoreArrayReadAndMemType(v, (const PetscScalar **)own));
    else if (mode == PETSC_MEMORY_ACCESS_WRITE) PetscCall(VecRestoreArrayWriteAndMemType(v, own));
    else PetscCall(VecRestoreArrayAndMemType(v, own));
  }
  PetscCall(PetscFree2(operands->own, operands->device));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
