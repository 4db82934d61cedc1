static const char help[] =
    "Integrates Robertson's stiff reactions in every cell of a grid, each at its own temperature. The Jacobian has one\n"
    "block for each cell, and PCSALVO factors them as one batch.\n"
    "  -cells 1000 -mat_type aijcusparse\n";

#include <petscts.h>
#include <salvo.h>

enum { SPECIES = 3 };

/* The first reaction's rate rises along the grid. */
static PetscReal Rate(PetscInt row, PetscInt rows)
{
  return 0.04 * (1 + (PetscReal)row / (PetscReal)rows);
}

static PetscErrorCode React(TS ts, PetscReal time, Vec U, Vec F, void *context)
{
  const PetscScalar *u;
  PetscScalar       *f;
  PetscInt           first, end, rows;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(U, &first, &end));
  PetscCall(VecGetSize(U, &rows));
  PetscCall(VecGetArrayRead(U, &u));
  PetscCall(VecGetArrayWrite(F, &f));
  for (PetscInt i = 0; i < end - first; i += SPECIES) {
    f[i] = 1e4 * u[i + 1] * u[i + 2] - Rate(first + i, rows) * u[i];
    f[i + 2] = 3e7 * u[i + 1] * u[i + 1];
    f[i + 1] = -f[i] - f[i + 2];
  }
  PetscCall(VecRestoreArrayWrite(F, &f));
  PetscCall(VecRestoreArrayRead(U, &u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Differentiate(TS ts, PetscReal time, Vec U, Mat J, Mat P, void *context)
{
  const PetscScalar *u;
  PetscInt           first, end, rows;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(U, &first, &end));
  PetscCall(VecGetSize(U, &rows));
  PetscCall(VecGetArrayRead(U, &u));
  for (PetscInt i = 0; i < end - first; i += SPECIES) {
    const PetscInt    cell = (first + i) / SPECIES;
    const PetscScalar a = Rate(first + i, rows), b = 1e4 * u[i + 2], c = 1e4 * u[i + 1], d = 6e7 * u[i + 1];
    const PetscScalar block[SPECIES][SPECIES] = {{-a, b, c}, {a, -b - d, -c}, {0, d, 0}};

    PetscCall(MatSetValuesBlocked(J, 1, &cell, 1, &cell, block[0], INSERT_VALUES));
  }
  PetscCall(VecRestoreArrayRead(U, &u));
  PetscCall(MatAssemblyBegin(J, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(J, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateIntegrator(Mat J, TS *ts)
{
  KSP  ksp;
  SNES snes;
  PC   pc;

  PetscFunctionBeginUser;
  PetscCall(TSCreate(PETSC_COMM_WORLD, ts));
  PetscCall(TSSetType(*ts, TSARKIMEX));
  PetscCall(TSARKIMEXSetFullyImplicit(*ts, PETSC_TRUE));
  PetscCall(TSSetRHSFunction(*ts, NULL, React, NULL));
  PetscCall(TSSetRHSJacobian(*ts, J, J, Differentiate, NULL));
  PetscCall(TSSetTimeStep(*ts, 1e-5));
  PetscCall(TSSetMaxTime(*ts, 40));
  PetscCall(TSSetExactFinalTime(*ts, TS_EXACTFINALTIME_MATCHSTEP));
  PetscCall(TSSetTolerances(*ts, 1e-9, NULL, 1e-5, NULL));
  /* The blocks follow the matrix's block size. Nothing couples the cells, so one application solves the system. */
  PetscCall(TSGetSNES(*ts, &snes));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSALVO));
  PetscCall(TSSetFromOptions(*ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  cells = 1000;
  PetscReal left;
  Mat       J;
  Vec       u;
  TS        ts;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cells", &cells, NULL));
  PetscCall(MatCreateFromOptions(PETSC_COMM_WORLD, NULL, SPECIES, PETSC_DECIDE, PETSC_DECIDE, SPECIES * cells, SPECIES * cells, &J));
  PetscCall(MatSetUp(J));
  PetscCall(MatCreateVecs(J, &u, NULL));
  PetscCall(VecStrideSet(u, 0, 1));
  PetscCall(CreateIntegrator(J, &ts));
  PetscCall(TSSolve(ts, u));

  /* The coldest cell has Robertson's own rates, which leave 0.7158 of the first species at time 40. */
  PetscCall(VecStrideMax(u, 0, NULL, &left));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "the coldest cell keeps %.0f parts in 10000\n", (double)(1e4 * left)));

  PetscCall(TSDestroy(&ts));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&J));
  PetscCall(PetscFinalize());
  return PetscAbs(left - 0.7158) < 1e-4 ? 0 : 1;
}

/*TEST

  test:
    args: -pc_salvo_backend {{host cuda}separate output}
    output_file: output/kinetics.out

TEST*/
