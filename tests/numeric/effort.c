static const char help[] = "Counts the costly steps that hard matrices of $SALVO_MATRICES take.\n";

#include <check.h>
#include <events.h>

/* Its factors grow enough to be tried out, and one step of refinement makes up for that. */
static PetscErrorCode TriedOnce(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  FOR_EACH_FACTOR_TYPE(type) {
    Mat A, F;
    int earlier, checks;

    Describe("hangGlider_2, %s", MatFactorTypes[type]);
    PetscCall(WorkloadCreate("hangGlider_2", &A));
    PetscCall(EventsTake("SalvoCheck", &earlier));
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(EventsExpect("SalvoCheck", 1, "in the first factorization"));
    PetscCall(MatScale(A, 1.01));
    PetscCall(FactorNumeric(F, A));
    PetscCall(EventsExpect("SalvoCheck", 0, "in the second factorization"));
    PetscCall(ExpectSolves(F, A));
    PetscCall(EventsTake("SalvoCheck", &checks));
    Expect(checks >= 4, "%d checks in four solves", checks);
    PetscCall(FactorSymbolic(F, A));
    PetscCall(FactorNumeric(F, A));
    PetscCall(EventsExpect("SalvoCheck", 1, "after a new analysis"));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first factors of fd18 overflow, and show null pivots that no scaling is to blame for. laser is structurally singular. */
static PetscErrorCode MatchedOnce(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  for (int singular = 0; singular < 2; singular++) {
    const char *name = singular ? "laser" : "fd18";
    Mat         A, F;
    int         earlier;

    Describe("%s", name);
    PetscCall(WorkloadCreate(name, &A));
    PetscCall(EventsTake("SalvoMatch", &earlier));
    PetscCall(FactorCreate(A, MAT_FACTOR_LU, &F));
    PetscCall(EventsExpect("SalvoMatch", 1, name));
    PetscCall(singular ? ExpectFailed(F) : ExpectSolves(F, A));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* stokes64 is singular to rounding in any units. Exactly singular values in the same pattern must still fail. */
static PetscErrorCode KnownNulls(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  FOR_EACH_FACTOR_TYPE(type) {
    const PetscInt row = 7;
    MatSalvoInfo   info;
    Mat            A, F;
    Vec            units;
    int            earlier;

    Describe("stokes64, %s", MatFactorTypes[type]);
    PetscCall(WorkloadCreate("stokes64", &A));
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(MatCreateVecs(A, &units, NULL));
    PetscCall(RandomFillVec(units, 1));
    PetscCall(VecScale(units, 0.02));
    PetscCall(VecShift(units, 1));
    PetscCall(VecRealPart(units));
    PetscCall(MatDiagonalScale(A, units, units));
    PetscCall(EventsTake("SalvoMatch", &earlier));
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectSolves(F, A));
    PetscCall(EventsExpect("SalvoMatch", 0, "for new values with the same null pivots"));
    PetscCall(MatSalvoGetInfo(F, &info));
    Expect(info.nullPivots == 2, "%d null pivots", (int)info.nullPivots);
    PetscCall(VecSetValue(units, row, 0, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(units));
    PetscCall(VecAssemblyEnd(units));
    PetscCall(MatDiagonalScale(A, units, units));
    PetscCall(FactorNumeric(F, A));
    PetscCall(ExpectFailed(F));
    PetscCall(VecDestroy(&units));
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"tried_once", TriedOnce}, {"matched_once", MatchedOnce}, {"known_nulls", KnownNulls}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    requires: matrices double
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/effort.out

TEST*/
