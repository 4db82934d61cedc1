static const char help[] = "Times a refactorization and a solve on this run's ranks; ranks.py starts it on each number of them.\n\
  -workload NAME  convdiff3d:64 by default\n\
  -samples N      of which the median is taken\n\n";

#include <check.h>

enum { MAX_SAMPLES = 101 };

/* The first turn warms up. New values come before each, so that those of a CUDA matrix are on the device alone. */
static PetscErrorCode TimeSteps(Mat F, Mat A, Vec b, Vec x, int count, double *seconds)
{
  double samples[1 + MAX_SAMPLES], start, end;

  PetscFunctionBeginUser;
  for (int k = 0; k <= count; k++) {
    PetscCall(MatScale(A, k % 2 ? 0.5 : 2));
    PetscCall(VecScale(b, -1));
    PetscCall(ClockRead(&end)); /* waits for the GPU */
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    PetscCall(ClockRead(&start));
    PetscCall(FactorNumeric(F, A));
    PetscCall(MatSolve(F, b, x));
    PetscCall(ClockRead(&end));
    samples[k] = end - start;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, samples, 1 + count, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  *seconds = Median(count, samples + 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(Mat whole, MatType type, int samples)
{
  Mat          A, F;
  Vec          x, b;
  Accuracy     accuracy;
  MatSalvoInfo info;
  double       seconds = 0;

  PetscFunctionBeginUser;
  PetscCall(MatrixDistribute(whole, MATAIJ, &A));
  PetscCall(MatConvert(A, type, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(x, 0));
  PetscCall(MatMult(A, x, b));
  PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
  PetscCall(TimeSteps(F, A, b, x, samples, &seconds));
  PetscCall(MatSalvoGetInfo(F, &info));
  PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
  PetscCheck(accuracy.backwardError <= ROUNDING(1e-14), PETSC_COMM_WORLD, PETSC_ERR_PLIB, "With %s the backward error is %g", type,
             (double)accuracy.backwardError);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "timed %s %s %.6e %.1e\n", type, info.backend, seconds, (double)accuracy.backwardError));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char     name[PETSC_MAX_PATH_LEN] = "convdiff3d:64";
  PetscInt samples = 11;
  Mat      whole;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-workload", name, sizeof name, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-samples", &samples, NULL));
  PetscCheck(samples > 0 && samples <= MAX_SAMPLES, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "-samples must be from 1 to %d",
             MAX_SAMPLES);
  PetscCall(WorkloadCreateWithPhases(name, PETSC_TRUE, &whole));
  PetscCall(Measure(whole, MATAIJ, (int)samples));
  if (PetscDefined(HAVE_CUDA) && DeviceIsPresent()) PetscCall(Measure(whole, MATAIJCUSPARSE, (int)samples));
  PetscCall(MatDestroy(&whole));
  PetscCall(PetscFinalize());
  return 0;
}
