#include "compare.h"

PetscErrorCode CompareBegin(int *argc, char ***argv, const char help[], Card *card, PetscBool *present)
{
  PetscCall(PetscOptionsSetValue(NULL, "-options_left", "0"));
  PetscCall(PetscInitialize(argc, argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  if (!(*present = DeviceIsPresent())) return PetscPrintf(PETSC_COMM_SELF, "%s: skipped, since no GPU was found\n", (*argv)[0]);
  PetscCall(CardMeasure(card));
  return PetscPrintf(PETSC_COMM_SELF, "%s, read bandwidth %.0f GB/s; times in microseconds\n", card->name, card->bandwidth * 1e-9);
}

PetscErrorCode CompareGetList(const char *option, PetscInt list[LIST], PetscInt *count)
{
  PetscInt  given = LIST;
  PetscBool set;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, option, list, &given, &set));
  if (set) *count = given;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompareUseSalvo(PetscBool use)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-salvo_vec", PetscBools[use]));
  PetscCall(PetscOptionsSetValue(NULL, "-salvo_spmv", PetscBools[use]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompareCreateMatrix(Mat H, Mat *A)
{
  const PetscInt *offsets, *columns;
  PetscScalar    *values;
  PetscInt        m, n;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(H, &m, &n));
  PetscCall(MatSeqAIJGetCSRAndMemType(H, &offsets, &columns, &values, NULL));
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, m, n, (PetscInt *)offsets, (PetscInt *)columns, values, A));
  PetscCall(MatSetType(*A, "seqaijcusparse"));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatSeqAIJGetCSRAndMemType(*A, NULL, NULL, &values, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompareTime(PetscErrorCode (*call)(void *), void *context, double *microseconds)
{
  PetscFunctionBeginUser;
  PetscCall(TimeMedian(call, context, 10, 0.02, microseconds));
  *microseconds *= 1e6;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompareTimeOnce(PetscErrorCode (*call)(void *), void *context, double *microseconds)
{
  PetscFunctionBeginUser;
  PetscCall(TimeOnce(call, context, microseconds));
  *microseconds *= 1e6;
  PetscFunctionReturn(PETSC_SUCCESS);
}

double RatiosAdd(Ratios *ratios, double peer, double salvo)
{
  const double ratio = peer / salvo;

  ratios->least = ratios->count++ ? fmin(ratios->least, ratio) : ratio;
  ratios->logSum += log(ratio);
  return ratio;
}

PetscErrorCode RatiosPrint(const Ratios ratios[], int count)
{
  PetscFunctionBeginUser;
  for (const Ratios *r = ratios; r < ratios + count; r++)
    if (r->count) PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s: %.2fx, least %.2fx\n", r->name, exp(r->logSum / r->count), r->least));
  PetscFunctionReturn(PETSC_SUCCESS);
}
