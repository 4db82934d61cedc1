/* A back end in use: its stream, and copies to and from it. */
#include "numeric.h"

const char *const SalvoBackendNames[] = {"auto", "cuda", "host"};

/* Sets *noDevice to why a GPU cannot be used, and refuses if one was asked for. */
PetscErrorCode SalvoFindDevice(SalvoBackendChoice choice, const char **noDevice)
{
  PetscFunctionBegin;
  *noDevice = "as asked";
  if (choice != SALVO_BACKEND_HOST) PetscCall(SalvoDeviceCheck(noDevice));
  PetscCheck(!*noDevice || choice != SALVO_BACKEND_CUDA, PETSC_COMM_SELF, PETSC_ERR_GPU, "The cuda back end was asked for, but %s",
             *noDevice);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const SalvoBackend *SalvoBackendFor(PetscBool onDevice)
{
#ifdef SALVO_HAVE_CUDA
  if (onDevice) return &SalvoCudaBackend;
#endif
  return &SalvoHostBackend;
}

/* Under auto, on the GPU if there is one. */
PetscErrorCode SalvoEngineCreate(SalvoBackendChoice choice, SalvoEngine *engine)
{
  const char *noDevice;

  PetscFunctionBegin;
  PetscCall(SalvoFindDevice(choice, &noDevice));
  *engine = (SalvoEngine){.backend = SalvoBackendFor(!noDevice)};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each call on the solver starts here. */
PetscErrorCode SalvoEngineBegin(SalvoEngine *engine)
{
  PetscFunctionBegin;
  engine->wanted = 0;
  if (!engine->backend->onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoStreamBegin(&engine->stream));
  PetscCall(PetscLogGpuTimeBegin());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoEngineEnd(SalvoEngine *engine)
{
  PetscFunctionBegin;
  if (!engine->backend->onDevice) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogGpuTimeEnd());
  PetscCall(SalvoStreamEnd(engine->stream));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoEngineLogFlops(const SalvoEngine *engine, PetscLogDouble flops)
{
  PetscFunctionBegin;
  if (PetscDefined(HAVE_DEVICE) && engine->backend->onDevice) PetscCall(PetscLogGpuFlops(flops));
  else PetscCall(PetscLogFlops(flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Copy(SalvoEngine *engine, SalvoCopy copy)
{
  PetscFunctionBegin;
  if (!copy.bytes || engine->wanted) PetscFunctionReturn(PETSC_SUCCESS);
  SalvoCallBackend(engine, copy, &copy);
  if (engine->backend->onDevice && copy.kind == SALVO_COPY_IN) PetscCall(PetscLogCpuToGpu((double)(copy.bytes * copy.count)));
  if (engine->backend->onDevice && copy.kind == SALVO_COPY_OUT) PetscCall(PetscLogGpuToCpu((double)(copy.bytes * copy.count)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoUpload(SalvoEngine *engine, SalvoBuffer *buffer, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  SalvoReserve(engine, buffer, bytes);
  PetscCall(Copy(engine, (SalvoCopy){.to = buffer->data, .from = from, .bytes = bytes, .count = 1, .kind = SALVO_COPY_IN}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For an array that outlives the buffer: the host back end uses it in place. */
PetscErrorCode SalvoMirror(SalvoEngine *engine, SalvoBuffer *buffer, void *from, size_t bytes)
{
  PetscFunctionBegin;
  if (engine->backend->onDevice) PetscCall(SalvoUpload(engine, buffer, from, bytes));
  else buffer->data = from;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoDownload(SalvoEngine *engine, void *to, const void *from, size_t bytes)
{
  PetscFunctionBegin;
  PetscCall(Copy(engine, (SalvoCopy){.to = to, .from = from, .bytes = bytes, .count = 1, .kind = SALVO_COPY_OUT}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoTransfer(SalvoEngine *engine, SalvoOperand to, SalvoOperand from, SalvoOffset rows, PetscInt columns)
{
  const SalvoCopyKind kind = to.onDevice == from.onDevice ? SALVO_COPY_WITHIN : to.onDevice ? SALVO_COPY_IN : SALVO_COPY_OUT;
  const size_t        size = sizeof(SalvoScalar);

  PetscFunctionBegin;
  PetscCall(Copy(engine, (SalvoCopy){to.data, from.data, rows * size, columns, to.ld * size, from.ld * size, kind}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operand itself if the back end can reach it, and otherwise a buffer of its shape. */
SalvoOperand SalvoReachable(SalvoEngine *engine, SalvoOperand operand, SalvoBuffer *buffer, SalvoOffset rows, PetscInt columns)
{
  if (operand.onDevice == engine->backend->onDevice) return operand;
  SalvoReserve(engine, buffer, rows * columns * sizeof(SalvoScalar));
  return SalvoResident(engine, buffer->data, rows);
}
