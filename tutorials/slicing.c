static const char help[] =
    "Finds all the eigenvalues of a string in an interval, with SLEPc. Spectrum slicing factors A - shift I at several\n"
    "shifts, solves with each, and counts the eigenvalues between them by the inertia.\n"
    "  -n 2000\n";

#include <slepceps.h>
#include <salvo.h>

#define LOWER 1.01
#define UPPER 1.3

static PetscErrorCode CreateString(PetscInt n, Mat *A)
{
  PetscInt first, end;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &end));
  for (PetscInt i = first; i < end; i++)
    PetscCall(MatSetValues(*A, 1, &i, 3, (PetscInt[]){i - 1, i, i + 1 < n ? i + 1 : -1}, (PetscScalar[]){-1, 2, -1}, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The exact eigenvalues are 2 - 2 cos(k pi / (n + 1)). Both lists ascend. */
static PetscErrorCode Compare(EPS eps, PetscInt n, PetscBool *right)
{
  PetscInt found, expected = 0;

  PetscFunctionBeginUser;
  PetscCall(EPSGetConverged(eps, &found));
  *right = PETSC_TRUE;
  for (PetscInt k = 1; k <= n; k++) {
    const PetscReal exact = 2 - 2 * PetscCosReal(k * PETSC_PI / (n + 1));
    PetscScalar     computed = 0;

    if (exact < LOWER || exact > UPPER) continue;
    if (expected < found) PetscCall(EPSGetEigenvalue(eps, expected, &computed, NULL));
    *right = *right && PetscAbsScalar(computed - exact) < (PetscDefined(USE_REAL_SINGLE) ? 1e-4 : 1e-10);
    expected++;
  }
  *right = *right && found == expected;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " eigenvalues, which are %s\n", found, *right ? "the exact ones" : "wrong"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  n = 2000;
  PetscBool right = PETSC_FALSE;
  Mat       A;
  EPS       eps;
  ST        st;
  KSP       ksp;
  PC        pc;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
  PetscCall(CreateString(n, &A));

  PetscCall(EPSCreate(PETSC_COMM_WORLD, &eps));
  PetscCall(EPSSetOperators(eps, A, NULL));
  PetscCall(EPSSetProblemType(eps, EPS_HEP));
  PetscCall(EPSSetType(eps, EPSKRYLOVSCHUR));
  PetscCall(EPSSetInterval(eps, LOWER, UPPER));
  PetscCall(EPSSetWhichEigenpairs(eps, EPS_ALL));
  PetscCall(EPSGetST(eps, &st));
  PetscCall(STSetType(st, STSINVERT));

  /* The options for this solver have the prefix st_. */
  PetscCall(EPSKrylovSchurGetKSP(eps, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCCHOLESKY));
  PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERSALVO));
  PetscCall(EPSSetFromOptions(eps));

  PetscCall(EPSSolve(eps));
  PetscCall(Compare(eps, n, &right));

  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscCall(SlepcFinalize());
  return right ? 0 : 1;
}

/*TEST

  build:
    requires: slepc

  test:
    nsize: {{1 2}}
    args: -st_mat_salvo_backend {{host cuda}separate output}
    output_file: output/slicing.out

TEST*/
