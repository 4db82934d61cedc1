static const char help[] = "Checks that Salvo's product serves an aijcusparse matrix however it was made.\n";

#include <petscdmda.h>
#include <petscksp.h>
#include "support/products.h"

static PetscBool on = PETSC_TRUE;

/* PETSc's own transposed products fail the full check: they add to an output that should only be written. */
static PetscErrorCode CheckStock(const char *origin, Mat A)
{
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(MatMult(A, x, y));
  PetscCall(MatMultTranspose(A, y, x));
  PetscCall(EventsExpect("SalvoSpMV", 0, origin));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(const char *origin, Mat A)
{
  PetscBool    named, bound;
  PetscMemType place;
  Mat          H;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)A, &named, MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE, ""));
  PetscCheck(named, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s: the matrix has another type", origin);
  PetscCall(MatBoundToCPU(A, &bound));
  PetscCall(MatGetCurrentMemType(A, &place));
  PetscCheck(place == (bound ? PETSC_MEMTYPE_HOST : PETSC_MEMTYPE_CUDA), PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s: wrong memory type", origin);
  PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &H));
  PetscCall(on ? ProductsCheck(origin, A, H, VECCUDA, (PetscBool)!bound) : CheckStock(origin, A));
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Consume(const char *origin, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(Check(origin, *A));
  PetscCall(MatDestroy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestFromHost(Mat H)
{
  PetscViewer viewer;
  Mat         A;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(H, MATAIJCUSPARSE, MAT_INITIAL_MATRIX, &A));
  PetscCall(MatConvert(H, MATAIJCUSPARSE, MAT_REUSE_MATRIX, &A));
  PetscCall(Consume("MatConvert", &A));
  PetscCall(MatDuplicate(H, MAT_COPY_VALUES, &A));
  PetscCall(MatSetType(A, MATAIJCUSPARSE));
  PetscCall(Consume("MatSetType", &A));

  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "origins.bin", FILE_MODE_WRITE, &viewer));
  PetscCall(MatView(H, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "origins.bin", FILE_MODE_READ, &viewer));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetType(A, MATAIJCUSPARSE));
  PetscCall(MatLoad(A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(Consume("MatLoad", &A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDerived(Mat A)
{
  PetscInt first, end;
  IS       half;
  Mat      B;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &B));
  PetscCall(Check("MatDuplicate", B));
  PetscCall(MatBindToCPU(B, PETSC_TRUE));
  PetscCall(Check("Bound to the CPU", B));
  PetscCall(MatBindToCPU(B, PETSC_FALSE));
  PetscCall(Consume("Bound and released", &B));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - first) / 2, first, 2, &half));
  PetscCall(MatCreateSubMatrix(A, half, half, MAT_INITIAL_MATRIX, &B));
  PetscCall(Consume("MatCreateSubMatrix", &B));
  PetscCall(ISDestroy(&half));
  PetscCall(MatMatMult(A, A, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &B));
  PetscCall(Check("MatMatMult", B));
  PetscCall(MatScale(A, 2));
  PetscCall(MatMatMult(A, A, MAT_REUSE_MATRIX, PETSC_DETERMINE, &B));
  PetscCall(Consume("MatMatMult again", &B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestGAMG(Mat A)
{
  PetscInt levels;
  PC       pc;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetUp(pc));
  PetscCall(PCMGGetLevels(pc, &levels));
  PetscCheck(levels > 2, PETSC_COMM_SELF, PETSC_ERR_PLIB, "Too few levels to test");
  for (PetscInt level = 1; level < levels; level++) {
    KSP smoother;
    Mat B;

    PetscCall(PCMGGetSmoother(pc, level - 1, &smoother));
    PetscCall(KSPGetOperators(smoother, &B, NULL));
    PetscCall(Check("A coarse operator", B));
    PetscCall(PCMGGetInterpolation(pc, level, &B));
    PetscCall(Check("A prolongator", B));
  }
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestDM(void)
{
  DM  dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, 100, 2, 1, NULL, &dm));
  PetscCall(DMSetMatType(dm, MATAIJCUSPARSE));
  PetscCall(DMSetUp(dm));
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(MatShift(A, 2));
  PetscCall(Consume("DMCreateMatrix", &A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  Mat whole, H, A;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-salvo_spmv", &on, NULL));
  PetscCall(WorkloadCreateWithPhases("poisson2d:50", PETSC_TRUE, &whole));
  PetscCall(MatrixDistribute(whole, MATAIJ, &H));
  PetscCall(MatrixDistribute(whole, MATAIJCUSPARSE, &A));
  PetscCall(Check("MatSetValues", A));
  PetscCall(TestFromHost(H));
  PetscCall(TestDerived(A));
  PetscCall(TestGAMG(A));
  PetscCall(TestDM());
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&H));
  PetscCall(MatDestroy(&whole));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  testset:
    output_file: output/empty.out

    test:
      suffix: on
      nsize: {{1 2}}

    test:
      suffix: off
      args: -salvo_spmv false

TEST*/
