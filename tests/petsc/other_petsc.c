static const char help[] = "Poses as another build of PETSc, which the library must refuse before it registers anything.\n";

#include <salvo.h>

static PetscInt minorVersion = PETSC_VERSION_MINOR;

/* This takes the place of PETSc's own function, for Salvo too. */
PetscErrorCode PetscGetVersionNumber(PetscInt *major, PetscInt *minor, PetscInt *subminor, PetscInt *release)
{
  if (major) *major = PETSC_VERSION_MAJOR;
  if (minor) *minor = minorVersion;
  if (subminor) *subminor = PETSC_VERSION_SUBMINOR;
  if (release) *release = PETSC_VERSION_RELEASE;
  return PETSC_SUCCESS;
}

static PetscErrorCode Load(PetscInt minor)
{
  PetscBool registered;

  PetscFunctionBeginUser;
  minorVersion = minor;

  const PetscErrorCode error = SalvoInitializePackage();

  PetscCall(MatSolverTypeGet(MATSOLVERSALVO, MATSEQAIJ, MAT_FACTOR_LU, &registered, NULL, NULL));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s, %s\n", error ? "refused" : "accepted", registered ? "registered" : "not registered"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(Load(1));
  PetscCall(Load(PETSC_VERSION_MINOR));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    filter: Error: grep -oE "^This program runs on PETSc 3.1,|.*registered"

TEST*/
