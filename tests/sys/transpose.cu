static const char help[] = "Checks the warp transposes, for sizes that are odd, powers of two, and neither.\n";

#include <petscsys.h>
#include <initializer_list>
#include "sys/cuda/transpose.cuh"

__device__ SalvoScalar Item(int number)
{
  return SalvoFromParts(number, -2 * number);
}

// Each thread adds one, and the registers that are wrong after either direction.
template <int M>
__global__ void Check(int *wrong)
{
  const int   lane = threadIdx.x % 32;
  SalvoScalar items[M];
  int         count = 0;

  for (int j = 0; j < M; j++) items[j] = Item(32 * j + lane);
  salvo::WarpTranspose<M>::ToOwned(items);
  for (int i = 0; i < M; i++) count += items[i] != Item(M * lane + i);
  salvo::WarpTranspose<M>::ToStriped(items);
  for (int j = 0; j < M; j++) count += items[j] != Item(32 * j + lane);
  atomicAdd(wrong + M, count + 1);
}

template <int... M>
static PetscErrorCode CheckSizes()
{
  constexpr int kThreads = 64;
  int          *onDevice, wrong[65] = {};

  PetscFunctionBeginUser;
  PetscCheck(!cudaMalloc(&onDevice, sizeof(wrong)) && !cudaMemset(onDevice, 0, sizeof(wrong)), PETSC_COMM_SELF, PETSC_ERR_GPU, "No GPU");
  for (const auto kernel : {Check<M>...}) kernel<<<1, kThreads>>>(onDevice);
  PetscCheck(!cudaMemcpy(wrong, onDevice, sizeof(wrong), cudaMemcpyDeviceToHost) && !cudaFree(onDevice), PETSC_COMM_SELF, PETSC_ERR_GPU,
             "A kernel failed");
  for (const int m : {M...})
    PetscCheck(wrong[m] == kThreads, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Size %d has %d wrong registers", m, wrong[m] - kThreads);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CheckSizes<1, 2, 3, 4, 6, 9, 12, 16, 25, 36, 64>());
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    output_file: output/empty.out

TEST*/
