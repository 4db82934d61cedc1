static const char help[] = "Times dense batches against cuBLAS.\n"
                           "  -sizes 3,5,8,12,16,27,32,54,64,100,128,256 -entries 67108864\n";

#include <batch.h>
#include <cudascalar.h>
#include "support/compare.h"

enum { SAMPLES = 7 };

#define CallCUDA(...) PetscCheck(!(__VA_ARGS__), PETSC_COMM_SELF, PETSC_ERR_GPU, #__VA_ARGS__ " failed")

typedef struct {
  DenseBatch    *d;
  cublasHandle_t handle;
  CudaScalar   **matrices, **vectors;
  int           *pivots, *info;
} Cublas;

static PetscErrorCode ListPointers(Vec v, PetscInt count, PetscInt stride, CudaScalar ***onDevice)
{
  PetscScalar *first, **pointers;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(count, &pointers));
  PetscCall(VecGetArrayAndMemType(v, &first, NULL));
  for (PetscInt k = 0; k < count; k++) pointers[k] = first + k * stride;
  PetscCall(VecRestoreArrayAndMemType(v, &first));
  CallCUDA(cudaMalloc((void **)onDevice, count * sizeof(*pointers)));
  CallCUDA(cudaMemcpy(*onDevice, pointers, count * sizeof(*pointers), cudaMemcpyHostToDevice));
  PetscCall(PetscFree(pointers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CublasFactor(void *context)
{
  const Cublas *c = context;
  const int     n = (int)c->d->sizes[0];

  return CUBLAS(getrfBatched)(c->handle, n, c->matrices, n, c->pivots, c->info, (int)c->d->count) ? PETSC_ERR_GPU : PETSC_SUCCESS;
}

static PetscErrorCode CublasSolve(void *context)
{
  const Cublas *c = context;
  const int     n = (int)c->d->sizes[0];
  int           info;

  return CUBLAS(getrsBatched)(c->handle, CUBLAS_OP_N, n, 1, (const CudaScalar *const *)c->matrices, n, c->pivots, c->vectors, n, &info,
                              (int)c->d->count)
             ? PETSC_ERR_GPU
             : PETSC_SUCCESS;
}

static PetscErrorCode SalvoSolve(void *d)
{
  return DenseBatchSolve(d, PETSC_FALSE, PETSC_FALSE);
}

/* The median in microseconds of a call that overwrites to, which is copied from from before each. */
static PetscErrorCode TimeInPlace(PetscErrorCode (*call)(void *), void *context, Vec from, Vec to, double *microseconds)
{
  double samples[SAMPLES];

  PetscFunctionBeginUser;
  for (int k = 0; k < SAMPLES; k++) {
    PetscCall(VecCopy(from, to));
    PetscCall(CompareTimeOnce(call, context, &samples[k]));
  }
  *microseconds = Median(SAMPLES, samples);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeCublas(DenseBatch *d, double times[2])
{
  Cublas c = {.d = d};

  PetscFunctionBeginUser;
  CallCUDA(cublasCreate(&c.handle));
  CallCUDA(cudaMalloc((void **)&c.pivots, (d->rows + d->count) * sizeof(int)));
  c.info = c.pivots + d->rows;
  PetscCall(ListPointers(d->factors, d->count, PetscSqr(d->sizes[0]), &c.matrices));
  PetscCall(ListPointers(d->x, d->count, d->sizes[0], &c.vectors));
  PetscCall(TimeInPlace(CublasFactor, &c, d->matrices, d->factors, &times[0]));
  PetscCall(TimeInPlace(CublasSolve, &c, d->b, d->x, &times[1]));
  CallCUDA(cudaFree(c.matrices) || cudaFree(c.vectors) || cudaFree(c.pivots) || cublasDestroy(c.handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* cuBLAS has no batch of mixed sizes. */
static PetscErrorCode DenseRow(PetscInt kinds, const PetscInt sizes[], PetscInt entries, const Card *card, Ratios ratios[2])
{
  double     own[2], peer[2], squares = 0;
  PetscReal *errors;
  DenseBatch d;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < kinds; k++) squares += (double)PetscSqr(sizes[k]) / (double)kinds;
  PetscCall(DenseBatchCreate(VECCUDA, (PetscInt)((double)entries / squares), kinds, sizes, 1, &d));
  if (kinds == 1) PetscCall(TimeCublas(&d, peer));
  PetscCall(TimeInPlace(DenseBatchFactor, &d, d.matrices, d.factors, &own[0]));
  PetscCall(TimeInPlace(SalvoSolve, &d, d.b, d.x, &own[1]));
  PetscCall(PetscMalloc1(d.count, &errors));
  PetscCall(DenseBatchMeasure(&d, PETSC_FALSE, errors));
  for (PetscInt k = 0; k < d.count; k++)
    PetscCheck(errors[k] <= ROUNDING(1e-14), PETSC_COMM_SELF, PETSC_ERR_PLIB, "A backward error of %g", errors[k]);
  printf("%5d%s %9d %8.0f %8.0f %8.0f", (int)sizes[kinds - 1], kinds > 1 ? "*" : " ", (int)d.count,
         1e6 * 2 * sizeof(PetscScalar) * (double)entries / card->bandwidth, own[0], own[1]);
  for (int k = 0; kinds == 1 && k < 2; k++) printf(" %8.0f %6.2fx", peer[k], RatiosAdd(&ratios[k], peer[k], own[k]));
  printf("\n");
  PetscCall(PetscFree(errors));
  PetscCall(DenseBatchDestroy(&d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  sizes[LIST] = {3, 5, 8, 12, 16, 27, 32, 54, 64, 100, 128, 256}, count = 12, entries = 1 << 26;
  Ratios    ratios[] = {{.name = "factor, against cuBLAS's getrfBatched"}, {.name = "solve, against cuBLAS's getrsBatched"}};
  PetscBool present;
  Card      card;

  PetscCall(CompareBegin(&argc, &argv, help, &card, &present));
  if (!present) return PetscFinalize();
  PetscCall(CompareGetList("-sizes", sizes, &count));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-entries", &entries, NULL));
  printf("Dense batches (*: all the sizes in turn)\n size      count    floor   factor    solve   cuBLAS factor    cuBLAS solve\n");
  for (PetscInt k = 0; k < count; k++) PetscCall(DenseRow(1, &sizes[k], entries, &card, ratios));
  if (count > 1) PetscCall(DenseRow(count, sizes, entries, &card, ratios));
  PetscCall(RatiosPrint(ratios, 2));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

TEST*/
