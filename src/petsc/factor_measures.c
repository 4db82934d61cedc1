/* What a factor tells about its matrix: the inertia, the determinant and the condition number. */
#include "factor.h"

typedef struct {
  PetscInt    counts[3]; /* the inertia, or a sign */
  PetscScalar value;     /* NaN if the factorization failed */
} Measure;

static PetscErrorCode Take(Mat F, const char *what, SalvoJob *job, Measure *measure)
{
  SalvoSummary summary;

  PetscFunctionBegin;
  PetscCall(SalvoFactorRequire(F, PETSC_TRUE));
  PetscCall(SalvoRunOnFirst(F, job, measure, sizeof(*measure)));
  PetscCall(SalvoFactorSummarize(F, &summary));
  PetscCheck(!SalvoIsNan(measure->value), PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_WRONGSTATE,
             "There is no %s, since the factorization failed: %s", what, summary.cause);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindInertia(Mat F, void *context)
{
  Measure     *measure = context;
  SalvoSolver *solver = SalvoFactorOf(F)->solver;

  PetscFunctionBegin;
  PetscCheck(solver->hermitian, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrix is complex symmetric, and only a Hermitian one has an inertia");
  PetscCall(SalvoSolverInertia(solver, measure->counts));
  measure->value = measure->counts[0] < 0 ? NAN : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindDeterminant(Mat F, void *measure)
{
  return SalvoSolverDeterminant(SalvoFactorOf(F)->solver, &((Measure *)measure)->value, ((Measure *)measure)->counts);
}

static PetscErrorCode FindCondition(Mat F, void *measure)
{
  PetscReal estimate;

  PetscFunctionBegin;
  PetscCall(SalvoSolverCondition(SalvoFactorOf(F)->solver, &estimate));
  ((Measure *)measure)->value = estimate;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetInertia_Salvo(Mat F, PetscInt *negative, PetscInt *zero, PetscInt *positive)
{
  Measure measure = {};

  PetscFunctionBegin;
  PetscCall(Take(F, "inertia", FindInertia, &measure));
  if (negative) *negative = measure.counts[0];
  if (zero) *zero = measure.counts[1];
  if (positive) *positive = measure.counts[2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatSalvoGetLogDeterminant - Gives the determinant of the factored matrix, as sign times exp(logarithm)

  Collective

  Input Parameter:
. F - a Salvo factor, after its numeric phase

  Output Parameters:
+ logarithm - the natural logarithm of the determinant's magnitude, or minus infinity; in a complex build, plus i times the rest of its angle; may be `NULL`
- sign      - 1 or -1, or 0 if the matrix is singular or has null pivots; may be `NULL`

.seealso: `MatSalvoEstimateCondition()`, `MatGetInertia()`, `MATSOLVERSALVO`
@*/
PetscErrorCode MatSalvoGetLogDeterminant(Mat F, PetscScalar *logarithm, PetscInt *sign)
{
  Measure measure = {};

  PetscFunctionBegin;
  PetscCall(Take(F, "determinant", FindDeterminant, &measure));
  if (logarithm) *logarithm = measure.value;
  if (sign) *sign = measure.counts[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  MatSalvoEstimateCondition - Estimates the factored matrix's condition number in the 1-norm, with at most 11 solves

  Collective

  Input Parameter:
. F - a Salvo factor, after its numeric phase

  Output Parameter:
. estimate - a lower bound, seldom under a third of the number; infinite if the matrix is singular or has null pivots

.seealso: `MatSalvoGetLogDeterminant()`, `MATSOLVERSALVO`
@*/
PetscErrorCode MatSalvoEstimateCondition(Mat F, PetscReal *estimate)
{
  Measure measure = {};

  PetscFunctionBegin;
  PetscAssertPointer(estimate, 2);
  PetscCall(Take(F, "condition number", FindCondition, &measure));
  *estimate = SalvoRe(measure.value);
  PetscFunctionReturn(PETSC_SUCCESS);
}
