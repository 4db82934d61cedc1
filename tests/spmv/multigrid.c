static const char help[] = "Sets up and solves with CG and GAMG several times on the device, against the same solve on the host.\n";

#include <petscksp.h>
#include "support/products.h"

static PetscErrorCode Solve(Mat A, Vec *x, PetscInt *iterations)
{
  KSP ksp;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, x, &b));
  PetscCall(RandomFillVec(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetTolerances(ksp, SALVO_BY_PRECISION(1e-10, 1e-4), PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, *x));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The products of every kind and on every level since the last call. */
static PetscErrorCode TakeProducts(int *products)
{
  const char *events[] = {"MatMult", "MatMultAdd", "MatMultTranspose"};
  int         count;

  PetscFunctionBeginUser;
  *products = 0;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(events); i++) {
    PetscCall(EventsTake(events[i], &count));
    *products += count;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt onHost, onDevice;
  int      products;
  Mat      H, A;
  Vec      expected, x;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCall(WorkloadCreate("poisson3d:32", &H));
  PetscCall(Solve(H, &expected, &onHost));
  PetscCall(TakeProducts(&products));
  /* Later rounds get device memory that earlier plans have used. */
  for (int round = 0; round < 3; round++) {
    PetscCall(MatConvert(H, MATAIJCUSPARSE, MAT_INITIAL_MATRIX, &A));
    PetscCall(Solve(A, &x, &onDevice));
    PetscCheck(onDevice == onHost, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%" PetscInt_FMT " iterations, not %" PetscInt_FMT, onDevice, onHost);
    PetscCall(VectorsCompare("The solution", x, expected, SALVO_BY_PRECISION(1e-9, 1e-3)));
    PetscCall(TakeProducts(&products));
    PetscCall(EventsExpect("SalvoSpMV", products, "The solve"));
    PetscCall(VecDestroy(&x));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&H));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  # cuSPARSE 12.6.3 can hang in the Galerkin product; see docs/spmv.md.
  test:
    args: -ksp_type cg -pc_type gamg -matptap_backend_cpu
    output_file: output/empty.out

TEST*/
