/* Runs checks and keeps their score. */
#include "check.h"

enum { MAX_REPORTS = 8 }; /* for one check, so that one fault does not bury the others */

static char description[256], caught[1024];
static int  expectations, failures;
static int  kindMatters; /* to the running check */
static bool complexSymmetric;

PetscBool HermitianUnderTest(void)
{
  kindMatters = SALVO_COMPLEX;
  return (PetscBool)!complexSymmetric;
}

PetscScalar Mirror(PetscScalar entry)
{
  return SalvoConjIf(HermitianUnderTest(), entry);
}

PetscErrorCode WorkloadUnderTest(const char *name, Mat *A)
{
  return WorkloadCreateWithPhases(name, HermitianUnderTest(), A);
}

PetscErrorCode MarkSymmetry(Mat A)
{
  return MatSetOption(A, SALVO_COMPLEX && HermitianUnderTest() ? MAT_HERMITIAN : MAT_SYMMETRIC, PETSC_TRUE);
}

PetscInt FormatBlockSize(MatType format, PetscInt wanted)
{
  return SALVO_COMPLEX && strstr(format, "sbaij") && HermitianUnderTest() ? 1 : wanted;
}

void Describe(const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(description, sizeof description, format, arguments);
  va_end(arguments);
}

void Expect(bool condition, const char *format, ...)
{
  va_list arguments;

  expectations++;
  if (condition || ++failures > MAX_REPORTS) return;
  printf("  %s%s: ", description, complexSymmetric ? ", complex symmetric" : "");
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
  printf("\n");
  fflush(stdout);
}

static PetscErrorCode Catch(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code, PetscErrorType type,
                            const char *message, void *context)
{
  if (type == PETSC_ERROR_INITIAL) snprintf(caught, sizeof caught, "%s", message ? message : function);
  return code;
}

PetscErrorCode ErrorCatchBegin(void)
{
  caught[0] = 0;
  return PetscPushErrorHandler(Catch, NULL);
}

PetscErrorCode ErrorCatchEnd(const char **message)
{
  *message = caught;
  return PetscPopErrorHandler();
}

static PetscErrorCode RunForEachKind(const Check *check)
{
  PetscFunctionBeginUser;
  kindMatters = complexSymmetric = false;
  Describe("%s", check->name);
  PetscCall(check->run());
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &kindMatters, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  if (!kindMatters) PetscFunctionReturn(PETSC_SUCCESS);
  complexSymmetric = true;
  Describe("%s", check->name);
  PetscCall(check->run());
  PetscFunctionReturn(PETSC_SUCCESS);
}

int ChecksRun(int argc, char **argv, const char *help, const Check checks[], size_t count)
{
  char only[256] = "";
  int  failed = 0;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-only", only, sizeof only, NULL));
  for (const Check *check = checks; check < checks + count; check++) {
    PetscBool named;

    PetscCall(PetscStrInList(check->name, only, ',', &named));
    if (only[0] && !named) continue;
    expectations = failures = 0;
    const PetscErrorCode status = RunForEachKind(check);

    Expect(!status && expectations, status ? "PETSc raised an error" : "nothing was checked");
    if (!status) PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD));
    if (failures) printf("%s: %d of %d expectations failed\n", check->name, failures, expectations);
    else PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: ok\n", check->name));
    fflush(stdout);
    failed += failures;
  }
  PetscCall(PetscFinalize());
  return failed != 0;
}
