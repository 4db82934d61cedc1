/* Timing by the benchmarks' method, and the card's limits. */
#include <time.h>
#include <salvo/private/sys.h>
#include "support.h"

enum { MAX_SAMPLES = 51 };

PetscBool DeviceIsPresent(void)
{
  static int count = -1;

#ifdef SALVO_HAVE_CUDA
  if (count < 0 && cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
#endif
  return (PetscBool)(count > 0);
}

PetscErrorCode ClockRead(double *seconds)
{
  struct timespec now;

  PetscFunctionBeginUser;
#ifdef SALVO_HAVE_CUDA
  if (DeviceIsPresent()) SalvoCallCUDA(cudaDeviceSynchronize());
#endif
  clock_gettime(CLOCK_MONOTONIC, &now);
  *seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TimeOnce(PetscErrorCode (*call)(void *), void *context, double *seconds)
{
  double start, end;

  PetscFunctionBeginUser;
  PetscCall(ClockRead(&start));
  PetscCall(call(context));
  PetscCall(ClockRead(&end));
  *seconds = end - start;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CompareSamples(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double Median(int count, double samples[])
{
  qsort(samples, count, sizeof(*samples), CompareSamples);
  return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

PetscErrorCode TimeMedian(PetscErrorCode (*call)(void *), void *context, int batch, double budget, double *seconds)
{
  double samples[MAX_SAMPLES] = {}, start, end, spent = 0;
  int    count = 0;

  PetscFunctionBeginUser;
  PetscCall(call(context));
  /* Three samples outvote a disturbed one. A call that takes several budgets is too long for a disturbance to matter. */
  while (count < MAX_SAMPLES && spent <= (count < 3 ? 4 * budget : budget)) {
    PetscCall(ClockRead(&start));
    for (int k = 0; k < batch; k++) PetscCall(call(context));
    PetscCall(ClockRead(&end));
    spent += end - start;
    samples[count++] = (end - start) / batch;
  }
  *seconds = Median(count, samples);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#ifdef SALVO_HAVE_CUDA
#include "cudascalar.h"
#include "stream.h"

enum { GEMM_SIDE = 8192, GEMM_DEPTH = 2048 };

typedef struct {
  void          *memory;
  size_t         bytes;
  cublasHandle_t cublas;
} Probe;

static PetscErrorCode ProbeRead(void *context)
{
  const Probe *probe = context;

  PetscFunctionBeginUser;
  SalvoCallCUDA(StreamRead(probe->memory, probe->bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProbeGemm(void *context)
{
  const Probe     *probe = context;
  const CudaScalar one = CUDA_SCALAR(1), zero = CUDA_SCALAR(0);
  CudaScalar      *a = probe->memory, *b = a + GEMM_SIDE * GEMM_DEPTH, *c = b + GEMM_SIDE * GEMM_DEPTH;

  PetscFunctionBeginUser;
  PetscCallExternal(CUBLAS(gemm), probe->cublas, CUBLAS_OP_N, CUBLAS_OP_T, GEMM_SIDE, GEMM_SIDE, GEMM_DEPTH, &one, a, GEMM_SIDE, b,
                    GEMM_SIDE, &zero, c, GEMM_SIDE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CardMeasure(Card *card)
{
  Probe                 probe = {.bytes = (size_t)1 << 31}; /* 2 GiB: far more than any cache */
  struct cudaDeviceProp properties;
  int                   device;
  double                seconds;

  PetscFunctionBeginUser;
  SalvoCallCUDA(cudaGetDevice(&device));
  SalvoCallCUDA(cudaGetDeviceProperties(&properties, device));
  PetscCall(PetscStrncpy(card->name, properties.name, sizeof card->name));
  SalvoCallCUDA(cudaMalloc(&probe.memory, probe.bytes));
  SalvoCallCUDA(StreamFill(probe.memory, probe.bytes));
  PetscCall(TimeMedian(ProbeRead, &probe, 4, 0.03, &seconds));
  card->bandwidth = (double)probe.bytes / seconds;
  PetscCallExternal(cublasCreate, &probe.cublas);
  PetscCall(TimeMedian(ProbeGemm, &probe, 1, 0.05, &seconds));
  card->flopRate = FLOPS_PER_TERM * GEMM_SIDE * GEMM_SIDE * GEMM_DEPTH / seconds;
  PetscCallExternal(cublasDestroy, probe.cublas);
  SalvoCallCUDA(cudaFree(probe.memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#else
PetscErrorCode CardMeasure(Card *card)
{
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_SUP, "Built without nvcc");
}
#endif
