static const char help[] = "Changes a matrix in every way, after its plans are built, and checks that no product is stale.\n";

#include "support/products.h"

/* Each change is made to a host matrix and a device one alike. other has the first pattern and the same type. */
typedef PetscErrorCode Change(Mat A, Mat other);

static PetscErrorCode AddEntries(Mat A, PetscInt distance)
{
  PetscInt first, end, n;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(MatGetSize(A, NULL, &n));
  for (PetscInt i = first; i < end; i += 50) PetscCall(MatSetValue(A, i, (i + distance) % n, 0.5, ADD_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetValues(Mat A, Mat other)
{
  return AddEntries(A, 0);
}

static PetscErrorCode SetNewEntries(Mat A, Mat other)
{
  return AddEntries(A, 777);
}

static PetscErrorCode Scale(Mat A, Mat other)
{
  return MatScale(A, SalvoFromParts(-2, 1));
}

static PetscErrorCode Shift(Mat A, Mat other)
{
  return MatShift(A, 3);
}

static PetscErrorCode DiagonalScale(Mat A, Mat other)
{
  Vec left, right;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &right, &left));
  PetscCall(RandomFillVec(left, 3));
  PetscCall(RandomFillVec(right, 4));
  PetscCall(MatDiagonalScale(A, left, right));
  PetscCall(VecDestroy(&left));
  PetscCall(VecDestroy(&right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSame(Mat A, Mat other)
{
  return MatAXPY(A, 2, other, SAME_NONZERO_PATTERN);
}

static PetscErrorCode AddSubset(Mat A, Mat other)
{
  return MatAXPY(A, 2, other, SUBSET_NONZERO_PATTERN);
}

static PetscErrorCode AddDifferent(Mat A, Mat other)
{
  PetscFunctionBeginUser;
  PetscCall(AddEntries(other, 333));
  PetscCall(MatAXPY(A, 2, other, DIFFERENT_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroEntries(Mat A, Mat other)
{
  return MatZeroEntries(A);
}

static PetscErrorCode Copy(Mat A, Mat other)
{
  return MatCopy(other, A, SAME_NONZERO_PATTERN);
}

static PetscErrorCode ZeroRows(Mat A, PetscBool keepPattern, PetscInt row)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, keepPattern));
  PetscCall(MatZeroRows(A, 1, &row, 7, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroRowValues(Mat A, Mat other)
{
  return ZeroRows(A, PETSC_TRUE, 100);
}

static PetscErrorCode DropRows(Mat A, Mat other)
{
  return ZeroRows(A, PETSC_FALSE, 200);
}

static PetscErrorCode ZeroRowsColumns(Mat A, Mat other)
{
  return MatZeroRowsColumns(A, 1, &(PetscInt){790}, 7, NULL, NULL);
}

static PetscErrorCode Transpose(Mat A, Mat other)
{
  return MatTranspose(A, MAT_INPLACE_MATRIX, &A);
}

/* Writes to the diagonal block's array: on the device if that is asked for and the matrix has one there. */
static PetscErrorCode WriteArray(Mat A, PetscBool onDevice, PetscScalar value)
{
  PetscScalar *values = NULL;
  PetscBool    cusparse;
  Mat          block;
  Vec          view = NULL;

  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(PetscObjectTypeCompare((PetscObject)block, MATSEQAIJCUSPARSE, &cusparse));
  onDevice = (PetscBool)(onDevice && cusparse);
  PetscCall((onDevice ? MatSeqAIJCUSPARSEGetArray : MatSeqAIJGetArray)(block, &values));
  PetscCall((onDevice ? VecCreateSeqCUDAWithArray : VecCreateSeqWithArray)(PETSC_COMM_SELF, 1, 100, values, &view));
  PetscCall(VecSet(view, value));
  PetscCall(VecDestroy(&view));
  PetscCall((onDevice ? MatSeqAIJCUSPARSERestoreArray : MatSeqAIJRestoreArray)(block, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteHostArray(Mat A, Mat other)
{
  return WriteArray(A, PETSC_FALSE, 5);
}

static PetscErrorCode WriteDeviceArray(Mat A, Mat other)
{
  return WriteArray(A, PETSC_TRUE, 6);
}

static PetscErrorCode ScaleOnCPU(Mat A, Mat other)
{
  PetscFunctionBeginUser;
  PetscCall(MatBindToCPU(A, PETSC_TRUE));
  PetscCall(MatScale(A, 4));
  PetscCall(MatBindToCPU(A, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { COO = 900 };

static PetscErrorCode AddCOO(Mat A, Mat other)
{
  PetscScalar values[COO];

  PetscFunctionBeginUser;
  for (int k = 0; k < COO; k++) values[k] = SalvoFromParts(k + 1, k % 5);
  PetscCall(MatSetValuesCOO(A, values, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The two patterns have the same number of entries in every row. */
static PetscErrorCode PreallocateCOO(Mat A, PetscInt step)
{
  PetscInt rows[COO], columns[COO], n;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, NULL, &n));
  for (int k = 0; k < COO; k++) {
    rows[k] = k * 7 % n;
    columns[k] = k * step % n;
  }
  PetscCall(MatSetPreallocationCOO(A, COO, rows, columns));
  PetscCall(AddCOO(A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NewCOO(Mat A, Mat other)
{
  return PreallocateCOO(A, 11);
}

static PetscErrorCode OtherCOO(Mat A, Mat other)
{
  return PreallocateCOO(A, 13);
}

static const struct {
  const char *name;
  Change     *change;
  PetscBool   keepsPlan;
} changes[] = {
    {"MatSetValues", SetValues, PETSC_TRUE},
    {"MatScale", Scale, PETSC_TRUE},
    {"MatShift", Shift, PETSC_TRUE},
    {"MatDiagonalScale", DiagonalScale, PETSC_TRUE},
    {"MatAXPY, same pattern", AddSame, PETSC_TRUE},
    {"MatZeroEntries", ZeroEntries, PETSC_TRUE},
    {"MatCopy", Copy, PETSC_TRUE},
    {"MatZeroRows, pattern kept", ZeroRowValues, PETSC_TRUE},
    {"MatZeroRowsColumns", ZeroRowsColumns, PETSC_TRUE},
    {"The host array", WriteHostArray, PETSC_TRUE},
    {"The device array", WriteDeviceArray, PETSC_TRUE},
    {"MatScale while bound to the CPU", ScaleOnCPU, PETSC_FALSE},
    {"MatSetValues, new entries", SetNewEntries, PETSC_FALSE},
    {"MatAXPY, subset", AddSubset, PETSC_TRUE},
    {"MatAXPY, different pattern", AddDifferent, PETSC_FALSE},
    {"MatZeroRows", DropRows, PETSC_FALSE},
    {"MatTranspose in place", Transpose, PETSC_FALSE},
    {"MatSetPreallocationCOO", NewCOO, PETSC_FALSE},
    {"MatSetValuesCOO", AddCOO, PETSC_TRUE},
    {"MatSetPreallocationCOO again", OtherCOO, PETSC_FALSE},
};

int main(int argc, char **argv)
{
  const MatType types[] = {MATAIJ, MATAIJCUSPARSE};
  Mat           whole, A[2], other[2];
  int           plans;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(SalvoInitializePackage());
  PetscCall(WorkloadCreateWithPhases("convdiff2d:40", PETSC_FALSE, &whole));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatrixDistribute(whole, types[i], &A[i]));
    PetscCall(MatrixDistribute(whole, types[i], &other[i]));
  }
  PetscCall(ProductsCheck("The first values", A[1], A[0], VECCUDA, PETSC_TRUE));
  for (size_t c = 0; c < PETSC_STATIC_ARRAY_LENGTH(changes); c++) {
    PetscCall(EventsTake("SalvoSpMVPlan", &plans));
    for (int i = 0; i < 2; i++) PetscCall(changes[c].change(A[i], other[i]));
    PetscCall(ProductsCheck(changes[c].name, A[1], A[0], VECCUDA, PETSC_TRUE));
    if (changes[c].keepsPlan) PetscCall(EventsExpect("SalvoSpMVPlan", 0, changes[c].name));
  }
  for (int i = 0; i < 2; i++) {
    PetscCall(MatDestroy(&A[i]));
    PetscCall(MatDestroy(&other[i]));
  }
  PetscCall(MatDestroy(&whole));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

  test:
    nsize: {{1 2}}
    output_file: output/empty.out

TEST*/
