static const char help[] = "Factors each matrix format, and solves with host and CUDA operands in every mix.\n";

#include <check.h>

static PetscErrorCode ExpectFormat(const char *name, MatType format, PetscInt blockSize, MatFactorType type)
{
  Mat A, converted, F;

  PetscFunctionBeginUser;
  Describe("%s as %s with blocks of %d, %s", name, format, (int)blockSize, MatFactorTypes[type]);
  PetscCall(WorkloadUnderTest(name, &A));
  PetscCall(MatSetBlockSize(A, FormatBlockSize(format, blockSize)));
  if (type == MAT_FACTOR_CHOLESKY) PetscCall(MarkSymmetry(A));
  PetscCall(MatConvert(A, format, MAT_INITIAL_MATRIX, &converted));
  PetscCall(FactorCreate(converted, type, &F));
  PetscCall(ExpectSolves(F, A));
  /* For a CUDA matrix the new values are then on the device alone. */
  PetscCall(MatScale(converted, -2));
  PetscCall(MatScale(A, -2));
  PetscCall(FactorNumeric(F, converted));
  PetscCall(ExpectSolves(F, A));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&converted));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Formats(void)
{
  PetscFunctionBeginUser;
  PetscCall(ExpectFormat("convdiff2d:18", MATMPIAIJ, 1, MAT_FACTOR_LU));
  PetscCall(ExpectFormat("poisson2d:18", MATMPIAIJ, 1, MAT_FACTOR_CHOLESKY));
  for (PetscInt blockSize = 1; blockSize <= 3; blockSize++) {
    PetscCall(ExpectFormat("convdiff2d:18", MATSEQBAIJ, blockSize, MAT_FACTOR_LU));
    PetscCall(ExpectFormat("solid3d:4", MATSEQBAIJ, blockSize, MAT_FACTOR_CHOLESKY));
    PetscCall(ExpectFormat("solid3d:4", MATSEQSBAIJ, blockSize, MAT_FACTOR_CHOLESKY));
  }
  PetscCall(ExpectFormat("stokes:9", MATSEQBAIJ, 2, MAT_FACTOR_LU));
  PetscCall(ExpectFormat("stokes:9", MATSEQSBAIJ, 2, MAT_FACTOR_CHOLESKY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CudaFormats(void)
{
  const MatType formats[] = {MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE};

  PetscFunctionBeginUser;
  FOR_EACH(k, formats) {
    PetscCall(ExpectFormat("convdiff2d:18", formats[k], 1, MAT_FACTOR_LU));
    FOR_EACH_FACTOR_TYPE(type) PetscCall(ExpectFormat("stokes:9", formats[k], 1, type));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies a host matrix into a new one of either kind, with a padded leading dimension. The step that gives it its values is still
   queued on return. PETSc zeroes a new matrix, and works on its columns, in another stream than that: hence the wait, and no columns. */
static PetscErrorCode CreateOperand(Mat from, PetscBool cuda, PetscInt padding, Mat *to)
{
  PetscInt           rows, columns;
  const PetscScalar *values;
  PetscScalar       *negated;
  double             idle;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(from, &rows, &columns));
  PetscCall(MatCreateDenseFromVecType(PETSC_COMM_SELF, cuda ? VECSEQCUDA : VECSEQ, rows, columns, rows, columns, rows + padding, NULL, to));
  PetscCall(ClockRead(&idle));
  PetscCall(MatDenseGetArrayRead(from, &values));
  PetscCall(MatDenseGetArrayWrite(*to, &negated));
  for (PetscInt k = 0; k < rows * columns; k++) negated[k % rows + k / rows * (rows + padding)] = -values[k];
  PetscCall(MatDenseRestoreArrayWrite(*to, &negated));
  PetscCall(MatDenseRestoreArrayRead(from, &values));
  PetscCall(MatScale(*to, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Bit 0 of the mix puts the right-hand sides on the device, bit 1 the solutions, and bit 2 transposes. */
static PetscErrorCode ExpectMix(Mat F, Mat A, int mix)
{
  const PetscBool transposed = (PetscBool)(mix >> 2);
  Mat             zero, exact, X, B;
  Vec             x, b;
  Accuracy        accuracy;

  PetscFunctionBeginUser;
  PetscCall(SystemCreate(A, transposed, 35, &zero, &exact));
  PetscCall(CreateOperand(exact, (PetscBool)(mix & 1), 3, &B));
  PetscCall(CreateOperand(zero, (PetscBool)(mix >> 1 & 1), 8, &X));
  PetscCall((transposed ? MatMatSolveTranspose : MatMatSolve)(F, B, X));
  PetscCall(AccuracyMeasureColumns(A, transposed, X, exact, &accuracy));
  ExpectAccurate("the solve for many columns", accuracy);

  PetscCall(MatCreateVecs(B, NULL, &b));
  PetscCall(MatCreateVecs(X, NULL, &x));
  PetscCall(MatGetColumnVector(exact, b, 0));
  PetscCall(VecScale(b, 2));
  PetscCall((transposed ? MatSolveTranspose : MatSolve)(F, b, x));
  PetscCall(AccuracyMeasure(A, transposed, x, b, &accuracy));
  ExpectAccurate("the solve for one", accuracy);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&X));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&zero));
  PetscCall(MatDestroy(&exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Mixes(void)
{
  const char *const names[] = {"convdiff3d:11", "stokes:14"};
  const MatType     formats[] = {MATSEQAIJ, MATSEQAIJCUSPARSE};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    FOR_EACH(f, formats) {
      Mat A, converted, F;

      PetscCall(WorkloadUnderTest(names[k], &A));
      PetscCall(MatConvert(A, formats[f], MAT_INITIAL_MATRIX, &converted));
      PetscCall(FactorCreate(converted, k ? MAT_FACTOR_CHOLESKY : MAT_FACTOR_LU, &F));
      for (int mix = 0; mix < 8; mix++) {
        Describe("%s as %s, mix %d", names[k], formats[f], mix);
        PetscCall(ExpectMix(F, A, mix));
      }
      PetscCall(ExpectBackend(F));
      PetscCall(MatDestroy(&F));
      PetscCall(MatDestroy(&converted));
      PetscCall(MatDestroy(&A));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With CUDA operands, a refactorization and a solve bring nothing but status words to the host. */
static PetscErrorCode StaysOnDevice(void)
{
  PetscFunctionBeginUser;
#if PetscDefined(HAVE_CUDA)
  Mat              A, F;
  Vec              x, b;
  PetscOffloadMask where;
  PetscLogDouble   bytes = 0;

  PetscCall(WorkloadCreate("convdiff3d:16", &A));
  PetscCall(MatConvert(A, MATSEQAIJCUSPARSE, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(MatSolve(F, b, x));
  PetscCall(MatScale(A, 2));
  bytes -= petsc_gtoc_sz + petsc_ctog_sz;
  PetscCall(FactorNumeric(F, A));
  PetscCall(MatSolve(F, b, x));
  bytes += petsc_gtoc_sz + petsc_ctog_sz;
  Expect(bytes < 1024, "%.0f bytes crossed between the host and the device", bytes);
  PetscCall(VecGetOffloadMask(x, &where));
  Expect(where == PETSC_OFFLOAD_GPU, "the solution has offload mask %d", (int)where);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"formats", Formats}, {"cuda_formats", CudaFormats}, {"mixes", Mixes}, {"stays_on_device", StaysOnDevice}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    suffix: formats
    args: -mat_salvo_backend {{host cuda}separate output} -only formats
    output_file: output/factor_operands_formats.out

  testset:
    requires: cuda
    args: -only cuda_formats,mixes
    output_file: output/factor_operands_mixes.out
    test:
      suffix: mixes_host
      args: -mat_salvo_backend host
    test:
      suffix: mixes_stream
      args: -mat_salvo_backend cuda -root_device_context_stream_type nonblocking

  test:
    suffix: mixes_cuda
    requires: cuda
    args: -mat_salvo_backend cuda -only cuda_formats,mixes,stays_on_device

TEST*/
