static const char help[] = "Starts and ends PETSc, and Salvo with it, three times in one process.\n\n";

#include <petscksp.h>
#include "check.h"

static PetscErrorCode Solve(Mat A, Mat host, KSPType method, PCType preconditioner)
{
  Accuracy accuracy;
  KSP      ksp;
  PC       pc;
  Vec      x, b, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, method));
  PetscCall(KSPSetTolerances(ksp, PETSC_SQRT_MACHINE_EPSILON / 100, 0, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, preconditioner));
  PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERSALVO));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(MatCreateVecs(host, &y, NULL));
  PetscCall(VecCopy(x, y));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDuplicate(y, &x));
  PetscCall(VecCopy(b, x));
  PetscCall(AccuracyMeasure(host, PETSC_FALSE, y, x, &accuracy));
  PetscCheck(accuracy.residual < PETSC_SQRT_MACHINE_EPSILON, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s left a residual of %g", preconditioner,
             (double)accuracy.residual);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  if (MPI_Init(&argc, &argv)) return 1;
  for (int round = 0; round < 3; round++) {
    char type[64] = MATSEQAIJ;
    Mat  host, A;

    PetscCall(PetscInitialize(&argc, &argv, NULL, help));
    PetscCall(SalvoInitializePackage());
    PetscCall(PetscOptionsGetString(NULL, NULL, "-format", type, sizeof type, NULL));
    PetscCall(WorkloadUnderTest("convdiff2d:30", &host));
    PetscCall(MatConvert(host, type, MAT_INITIAL_MATRIX, &A));
    PetscCall(Solve(A, host, KSPPREONLY, PCLU));
    PetscCall(Solve(A, host, KSPGMRES, PCSALVO));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&host));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "round %d: solved\n", round));
    PetscCall(PetscFinalize());
  }
  return MPI_Finalize();
}

/*TEST

  testset:
    output_file: output/restart.out
    args: -pc_salvo_blocks 9
    test:
      suffix: host
      args: -mat_salvo_backend host
    test:
      suffix: cuda
      requires: gpu
      args: -mat_salvo_backend cuda
    test:
      suffix: cuda_types
      requires: cuda
      args: -mat_salvo_backend cuda -format seqaijcusparse

TEST*/
