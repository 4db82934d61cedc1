static const char help[] = "Checks when plans are built, how much memory they take, and the products when there is none to spare.\n";

#include <salvo/private/sys.h>
#include "support/products.h"

enum { FILLER = 1 << 16, MOST_FILLERS = 4096 };

static PetscErrorCode Used(cudaMemPool_t pool, uint64_t *bytes)
{
  PetscFunctionBeginUser;
  SalvoCallCUDA(cudaDeviceSynchronize());
  SalvoCallCUDA(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestBudget(Mat H, Vec x, Vec y, cudaMemPool_t pool)
{
  uint64_t before, after;
  MatInfo  info;
  Mat      A;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(H, MATSEQAIJCUSPARSE, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  PetscCall(Used(pool, &before));
  for (int product = 1; product <= 5; product++) {
    PetscCall(MatMult(A, x, y));
    PetscCall(EventsExpect("SalvoSpMVPlan", product == 3, "The first products"));
  }
  PetscCall(Used(pool, &after));
  PetscCheck(after > before && after - before < 0.25 * 12 * info.nz_used, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "The plan's size is out of bounds");
  for (int product = 0; product < 4; product++) {
    if (product == 2) PetscCall(MatScale(A, 2));
    PetscCall(MatMultTranspose(A, x, y));
    PetscCall(EventsExpect("SalvoSpMVTrans", product == 0, "Transposed products"));
    PetscCall(EventsExpect("SalvoSpMVValues", product % 2 == 0, "Transposed products"));
  }
  PetscCall(EventsExpect("SalvoSpMVPlan", 1, "Transposed products"));
  PetscCall(MatDestroy(&A));
  PetscCall(Used(pool, &after));
  PetscCheck(after == before, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The plan outlived its matrix");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the pool but for one piece, which holds the tiles and not the codes. */
static PetscErrorCode TestShortage(Mat H, Vec x, Vec y)
{
  static void *fillers[MOST_FILLERS];
  int          count = 0;
  Vec          expected;
  Mat          A;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(H, MATSEQAIJCUSPARSE, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatCreateVecs(H, &expected, NULL));
  while (count < MOST_FILLERS && cudaMallocAsync(&fillers[count], FILLER, NULL) == cudaSuccess) count++;
  PetscCheck(cudaGetLastError() == cudaErrorMemoryAllocation, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The pool has no limit");
  SalvoCallCUDA(cudaFreeAsync(fillers[--count], NULL));
  for (int round = 0; round < 4; round++) {
    PetscErrorCode (*const transposed)(Mat, Vec, Vec) = round < 2 ? MatMultTranspose : MatMultHermitianTranspose;

    PetscCall(MatMult(A, x, y));
    PetscCall(MatMult(H, x, expected));
    PetscCall(VectorsCompare("A product in place", y, expected, ROUNDING(1e-14)));
    PetscCall(round % 2 ? MatMultTransposeAdd(A, x, x, y) : transposed(A, x, y));
    PetscCall(round % 2 ? MatMultTransposeAdd(H, x, x, expected) : transposed(H, x, expected));
    PetscCall(VectorsCompare("A product in place", y, expected, ROUNDING(1e-14)));
  }
  PetscCall(EventsExpect("SalvoSpMVPlan", 0, "Short of memory"));
  PetscCall(EventsExpect("SalvoSpMVTrans", 0, "Short of memory"));
  while (count) SalvoCallCUDA(cudaFreeAsync(fillers[--count], NULL));
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  struct cudaMemPoolProps limited = {
      .allocType = cudaMemAllocationTypePinned, .location.type = cudaMemLocationTypeDevice, .maxSize = 32 << 20};
  cudaMemPool_t pool;
  PetscInt      n;
  Mat           H;
  Vec           x, y;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCall(WorkloadCreateWithPhases("convdiff2d:200", PETSC_FALSE, &H));
  PetscCall(MatGetSize(H, &n, NULL));
  PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, n, &x));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(RandomFillVec(x, 1));
  PetscCall(VecAXPY(y, 1, x));
  SalvoCallCUDA(cudaGetDevice(&limited.location.id));
  SalvoCallCUDA(cudaMemPoolCreate(&pool, &limited));
  SalvoCallCUDA(cudaDeviceSetMemPool(limited.location.id, pool));
  PetscCall(TestBudget(H, x, y, pool));
  PetscCall(TestShortage(H, x, y));
  SalvoCallCUDA(cudaMemPoolDestroy(pool));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&H));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  test:
    output_file: output/empty.out

TEST*/
