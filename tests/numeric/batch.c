static const char help[] = "Checks the dense batches by their residuals, at every size that has a kernel of its own.\n";

#include <batch.h>
#include <check.h>

enum { MOST = 331 }; /* matrices: several blocks of threads, and a part of a warp */

static const PetscInt none[1], mixed[] = {3, 0, 1, 40, 2, 5, 12, 27, 7, 100, 4, 32, 33, 16, 9, 20, 64};

static PetscErrorCode Create(PetscInt count, PetscInt kinds, const PetscInt sizes[], DenseBatch *d)
{
  char type[32] = VECSTANDARD;

  PetscFunctionBeginUser;
  Describe("%d matrices of %d sizes, from %d", (int)count, (int)kinds, (int)sizes[0]);
  PetscCall(PetscOptionsGetString(NULL, NULL, "-vec_type", type, sizeof(type), NULL));
  PetscCall(DenseBatchCreate(type, count, kinds, sizes, 3, d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Consumes d. */
static PetscErrorCode ExpectSolved(DenseBatch *d, PetscInt badCount, const PetscInt bad[])
{
  PetscReal errors[MOST];
  PetscInt  count, *numbers;

  PetscFunctionBeginUser;
  PetscCall(VecCopy(d->matrices, d->factors));
  PetscCall(DenseBatchFactor(d));
  PetscCall(SalvoBatchGetFailures(d->batch, &count, &numbers));
  Expect(count == badCount && (!count || !memcmp(numbers, bad, count * sizeof(*bad))), "%d failures, from %d", (int)count,
         count ? (int)numbers[0] : -1);
  PetscCall(PetscFree(numbers));
  for (int way = 0; way < 4; way++) {
    PetscCall(DenseBatchSolve(d, way % 2, way / 2));
    PetscCall(DenseBatchMeasure(d, way % 2, errors));
    for (PetscInt k = 0, next = 0; k < d->count; k++) {
      const bool isBad = next < badCount && bad[next] == k;

      Expect(isBad ? isnan(errors[k]) : errors[k] <= ROUNDING(1e-14), "solve %d leaves matrix %d an error of %.1e", way, (int)k, errors[k]);
      next += isBad;
    }
  }
  PetscCall(DenseBatchDestroy(d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sizes(void)
{
  const PetscInt large[] = {54, 64, 65, 100, 128, 255, 512};
  DenseBatch     d;

  PetscFunctionBeginUser;
  for (PetscInt n = 0; n <= 40; n++) {
    PetscCall(Create(n <= 8 ? MOST : 37, 1, &n, &d));
    PetscCall(ExpectSolved(&d, 0, none));
  }
  FOR_EACH(k, large) {
    PetscCall(Create(3, 1, &large[k], &d));
    PetscCall(ExpectSolved(&d, 0, none));
  }
  for (PetscInt count = 0; count < MOST; count = 10 * count + 3) {
    PetscCall(Create(count, PETSC_STATIC_ARRAY_LENGTH(mixed), mixed, &d));
    PetscCall(ExpectSolved(&d, 0, none));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A column of zeros, two equal rows, NaN and Inf. */
static PetscErrorCode Spoil(DenseBatch *d, const PetscInt bad[4])
{
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetArray(d->matrices, &values));
  for (PetscInt k = 0, corner = 0; k < d->count; corner += PetscSqr(d->sizes[k]), k++) {
    const PetscInt n = d->sizes[k];
    PetscScalar   *a = values + corner;

    for (PetscInt i = 0; k == bad[0] && i < n; i++) a[i + n / 2 * n] = 0;
    for (PetscInt j = 0; k == bad[1] && j < n; j++) a[j * n] = a[n - 1 + j * n];
    if (k == bad[2]) a[(n - 1) * n] = NAN;
    if (k == bad[3]) a[n - 1] = INFINITY;
  }
  PetscCall(VecRestoreArray(d->matrices, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Failures(void)
{
  const PetscInt sizes[] = {2, 3, 5, 8, 13, 32, 70}, bad[] = {0, 6, 7, 37};
  DenseBatch     d;

  PetscFunctionBeginUser;
  for (size_t k = 0; k <= PETSC_STATIC_ARRAY_LENGTH(sizes); k++) {
    PetscCall(k ? Create(38, 1, &sizes[k - 1], &d) : Create(50, PETSC_STATIC_ARRAY_LENGTH(mixed), mixed, &d));
    PetscCall(Spoil(&d, bad));
    PetscCall(ExpectSolved(&d, 4, bad));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Misuse(void)
{
  const char *message;
  SalvoBatch  batch;

  PetscFunctionBeginUser;
  PetscCall(ErrorCatchBegin());
  (void)SalvoBatchCreate(PETSC_MEMTYPE_HOST, 2, 0, (PetscInt[]){4, 513}, &batch);
  PetscCall(ErrorCatchEnd(&message));
  Expect(!batch && strstr(message, "Matrix 1 has 513 rows"), "a matrix that is too large gives '%s'", message);
  PetscCall(SalvoBatchCreate(PETSC_MEMTYPE_HOST, 2, 4, NULL, &batch));
  PetscCall(ErrorCatchBegin());
  (void)SalvoBatchLUSolve(batch, PETSC_FALSE, 1, NULL, NULL);
  PetscCall(ErrorCatchEnd(&message));
  Expect(strstr(message, "must come first"), "a solve without factors gives '%s'", message);
  PetscCall(SalvoBatchDestroy(&batch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"sizes", Sizes}, {"failures", Failures}, {"misuse", Misuse}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  testset:
    output_file: output/batch.out

    test:
      suffix: host

    test:
      suffix: cuda
      requires: cuda
      args: -vec_type cuda

TEST*/
