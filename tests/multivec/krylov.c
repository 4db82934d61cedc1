static const char help[] = "Follows a Krylov solve on the device against the same one on the host, residual by residual.\n";

#include <petscksp.h>
#include <salvo.h>
#include "events.h"
#include "support.h"

enum { ITERATIONS = 40 };

static const PetscReal tolerance = SALVO_BY_PRECISION(1e-9, 2e-3);

static PetscErrorCode Solve(Mat A, PetscReal history[ITERATIONS + 2], Vec *x)
{
  KSPOrthogonalizationFn *orthogonalization;
  KSP                     ksp;
  Vec                     b;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, x, &b));
  PetscCall(RandomFillVec(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 1e-30, 0, PETSC_CURRENT, ITERATIONS));
  PetscCall(KSPSetResidualHistory(ksp, history, ITERATIONS + 2, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, *x));
  PetscCall(KSPOrthogonalizationGet(ksp, &orthogonalization));
  PetscCheck(orthogonalization == KSPOrthogonalizationClassicalGramSchmidt, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The hook outlived the solve");
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char      name[64] = "convdiff2d:70";
  PetscReal host[ITERATIONS + 2] = {}, device[ITERATIONS + 2] = {};
  PetscBool fused = PETSC_FALSE;
  int       products;
  Mat       A;
  Vec       expected, x;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-case", name, sizeof(name), NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-expect_fused", &fused, NULL));
  PetscCall(WorkloadCreateWithPhases(name, PETSC_TRUE, &A));
  PetscCall(Solve(A, host, &expected));
  PetscCall(EventsTake("MatMult", &products));
  PetscCall(MatSetType(A, MATSEQAIJCUSPARSE));
  PetscCall(Solve(A, device, &x));
  PetscCall(EventsTake("MatMult", &products));
  PetscCall(EventsExpect("SalvoSpMV", products, "The solve"));
  PetscCall(EventsExpect("SalvoVecProject", ITERATIONS * fused, "The solve"));
  /* Only the start and the restart take a norm; the others come with their projections. */
  if (fused) PetscCall(EventsExpect("SalvoVecNorm", 2, "The solve"));

  for (int i = 0; i <= ITERATIONS; i++)
    PetscCheck(fabs(device[i] / host[i] - 1) < tolerance, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Residual %d is %g, not %g", i,
               (double)device[i], (double)host[i]);
  PetscCall(VectorsCompare("The solution", x, expected, tolerance));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  testset:
    args: -pc_type jacobi
    output_file: output/empty.out

    test:
      suffix: gmres
      args: -expect_fused

    # To fix the diagonal, PETSc would copy it to the host on this stream while it still inverts it on the null one.
    test:
      suffix: fgmres_long
      args: -ksp_type fgmres -case convdiff2d:600 -expect_fused -root_device_context_stream_type nonblocking -pc_jacobi_fixdiagonal 0

    test:
      suffix: refined
      args: -ksp_orthogonalization_cgs_refinement_type refine_always

    test:
      suffix: cg
      args: -ksp_type cg -case poisson2d:70

TEST*/
