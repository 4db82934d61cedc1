static const char help[] = "Checks how Hermitian and complex symmetric matrices are told apart, on 1 to 3 ranks.\n";

#include <petscksp.h>
#include "support/ranks.h"

typedef enum { SYMMETRIC, HERMITIAN, REAL } Values;

/* Its 63 pressures and 112 velocities give the inertia, and call for 2x2 pivots. */
static const char saddle[] = "stokes:8";

static PetscErrorCode Create(const char *name, Values values, MatType format, Mat *A)
{
  Mat whole;

  PetscFunctionBeginUser;
  PetscCall(values == REAL ? WorkloadCreate(name, &whole) : WorkloadCreateWithPhases(name, (PetscBool)(values == HERMITIAN), &whole));
  PetscCall(Distribute(whole, MATMPIAIJ, 1, 0, 0, A));
  if (!strcmp(format, MATSBAIJ)) PetscCall(MatSetOption(*A, values == HERMITIAN ? MAT_HERMITIAN : MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatConvert(*A, format, MAT_INPLACE_MATRIX, A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* F is a Cholesky factor of the saddle point with these values. */
static PetscErrorCode ExpectTakenFor(Mat F, Values values)
{
  MatSalvoInfo info;
  Mat          reference;

  PetscFunctionBeginUser;
  PetscCall(Create(saddle, values, MATAIJ, &reference));
  PetscCall(ExpectSolves(F, reference));
  PetscCall(MatSalvoGetInfo(F, &info));
  Expect(info.hermitian == (values != SYMMETRIC), "it is%s taken for Hermitian", info.hermitian ? "" : " not");
  PetscCall(values == SYMMETRIC ? ExpectNoInertia(F) : ExpectInertia(F, (PetscInt[]){63, 0, 112}));
  PetscCall(MatDestroy(&reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With both triangles stored the values decide, whether the flags are missing, right or wrong. */
static PetscErrorCode Flags(void)
{
  const MatType   formats[] = {MATAIJ, MATBAIJ};
  const MatOption flags[] = {MAT_STRUCTURALLY_SYMMETRIC, MAT_SYMMETRIC, MAT_HERMITIAN, MAT_SPD};
  Mat             A, F;

  PetscFunctionBeginUser;
  for (Values values = SYMMETRIC; values <= REAL; values++) {
    FOR_EACH(f, formats) {
      FOR_EACH(k, flags) {
        Describe("values %d as %s, flag %zu, on %d ranks", (int)values, formats[f], k, ranks);
        PetscCall(Create(saddle, values, formats[f], &A));
        PetscCall(MatSetOption(A, flags[k], PETSC_TRUE));
        PetscCall(FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
        PetscCall(ExpectTakenFor(F, values));
        PetscCall(MatDestroy(&F));
        PetscCall(MatDestroy(&A));
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One factor meets each kind after each other one. */
static PetscErrorCode Changes(void)
{
  const MatType formats[] = {MATAIJ, MATBAIJ, MATSBAIJ};
  const Values  sequence[] = {SYMMETRIC, HERMITIAN, REAL, SYMMETRIC, REAL, HERMITIAN, SYMMETRIC};

  PetscFunctionBeginUser;
  FOR_EACH(f, formats) {
    Mat A, F = NULL;

    FOR_EACH(k, sequence) {
      Describe("%s, step %zu, on %d ranks", formats[f], k, ranks);
      PetscCall(Create(saddle, sequence[k], formats[f], &A));
      PetscCall(F ? FactorNumeric(F, A) : FactorCreate(A, MAT_FACTOR_CHOLESKY, &F));
      PetscCall(ExpectTakenFor(F, sequence[k]));
      PetscCall(MatDestroy(&A));
    }
    PetscCall(MatDestroy(&F));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The factors leave out an imaginary part of the diagonal, and refinement brings it back. A transpose does not conjugate it. */
static PetscErrorCode Shifted(void)
{
  Mat A;

  PetscFunctionBeginUser;
  Describe("on %d ranks", ranks);
  PetscCall(Create("poisson2d:8", HERMITIAN, MATAIJ, &A));
  PetscCall(MatShift(A, SalvoFromParts(0, 1e-3)));
  PetscCall(ExpectFactors(A, MAT_FACTOR_CHOLESKY));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Blocks with an overlap, which on several ranks reach into rows that are stored as columns elsewhere. */
static PetscErrorCode ApplyBlocks(Mat A, const char *blocks, Vec *x)
{
  PC  pc;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-pc_salvo_backend", BackendUnderTest()));
  PetscCall(PetscOptionsSetValue(NULL, "-pc_salvo_blocks", blocks));
  PetscCall(PetscOptionsSetValue(NULL, "-pc_salvo_overlap", "1"));
  PetscCall(PCCreate(comm, &pc));
  PetscCall(PCSetType(pc, PCSALVO));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(MatCreateVecs(A, x, &b));
  PetscCall(RandomFillVec(b, 0));
  PetscCall(PCApply(pc, b, *x));
  PetscCall(VecDestroy(&b));
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* LU and PCSALVO need the lower triangle, which the flag of an SBAIJ matrix implies. */
static PetscErrorCode Triangles(void)
{
  const char *const blocks[] = {"6", "300"};
  Mat               full, upper, F;
  Vec               x, expected;

  PetscFunctionBeginUser;
  for (Values values = SYMMETRIC; values <= HERMITIAN; values++) {
    Describe("values %d on %d ranks", (int)values, ranks);
    PetscCall(Create("poisson2d:60", values, MATAIJ, &full));
    PetscCall(Create("poisson2d:60", values, MATSBAIJ, &upper));
    PetscCall(FactorCreate(upper, MAT_FACTOR_LU, &F));
    PetscCall(ExpectSolves(F, full));
    FOR_EACH(k, blocks) {
      PetscCall(ApplyBlocks(full, blocks[k], &expected));
      PetscCall(ApplyBlocks(upper, blocks[k], &x));
      PetscCall(VectorsCompare("PCSALVO of a triangle", x, expected, ROUNDING(1e-12)));
      PetscCall(VecDestroy(&x));
      PetscCall(VecDestroy(&expected));
    }
    PetscCall(MatDestroy(&F));
    PetscCall(MatDestroy(&upper));
    PetscCall(MatDestroy(&full));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Helmholtz(void)
{
  const char *const names[] = {"helmholtz2d:50", "helmholtz3d:14"};
  Mat               A;

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    PetscCall(WorkloadCreate(names[k], &A));
    FOR_EACH_FACTOR_TYPE(type) {
      Describe("%s, %s", names[k], MatFactorTypes[type]);
      PetscCall(ExpectFactors(A, type));
    }
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

DEFINE_CHECK(Flags)
DEFINE_CHECK(Changes)
DEFINE_CHECK(Shifted)
DEFINE_CHECK(Triangles)

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"flags", CheckFlags}, {"changes", CheckChanges}, {"shifted", CheckShifted}, {"triangles", CheckTriangles}, {"helmholtz", Helmholtz}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    requires: complex
    nsize: 3
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/factor_hermitian.out

TEST*/
