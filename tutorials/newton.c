static const char help[] = "Solves -div grad u + u^3 = f on the unit square by Newton's method. The Jacobian keeps its pattern, so\n"
                           "Salvo analyses it once and then only refactors.\n"
                           "  -da_refine 4 -snes_monitor -ksp_view\n";

#include <petscdmda.h>
#include <petscsnes.h>
#include <salvo.h>

#define HEIGHT    160.0
#define TOLERANCE (PetscDefined(USE_REAL_SINGLE) ? 1e-3 : 1e-9)

/* The solution at an inner node, or 0 on the boundary. The five-point stencil is exact for it. */
static PetscReal Exact(const DMDALocalInfo *grid, PetscInt i, PetscInt j, PetscReal *source)
{
  const PetscReal x = (i + 1.0) / (grid->mx + 1), y = (j + 1.0) / (grid->my + 1), u = HEIGHT * x * (1 - x) * y * (1 - y);

  *source = 2 * HEIGHT * (x * (1 - x) + y * (1 - y)) + u * u * u;
  return u;
}

static PetscReal InverseSquareSpacing(PetscInt nodes)
{
  return PetscSqr(nodes + 1.0);
}

/* The ghost nodes beyond the boundary hold zeros. */
static PetscErrorCode Residual(DMDALocalInfo *grid, void *state, void *residual, void *context)
{
  const PetscReal cx = InverseSquareSpacing(grid->mx), cy = InverseSquareSpacing(grid->my);
  PetscScalar   **u = state, **r = residual;
  PetscReal       f;

  PetscFunctionBeginUser;
  for (PetscInt j = 0; j < grid->my; j++)
    for (PetscInt i = 0; i < grid->mx; i++) {
      Exact(grid, i, j, &f);
      r[j][i] =
          cx * (2 * u[j][i] - u[j][i - 1] - u[j][i + 1]) + cy * (2 * u[j][i] - u[j - 1][i] - u[j + 1][i]) + u[j][i] * u[j][i] * u[j][i] - f;
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc drops the columns of those ghost nodes. */
static PetscErrorCode Jacobian(DMDALocalInfo *grid, void *state, Mat unused, Mat J, void *context)
{
  const PetscReal cx = InverseSquareSpacing(grid->mx), cy = InverseSquareSpacing(grid->my);
  PetscScalar   **u = state;

  PetscFunctionBeginUser;
  for (PetscInt j = 0; j < grid->my; j++)
    for (PetscInt i = 0; i < grid->mx; i++) {
      const MatStencil  at[] = {{.j = j, .i = i}, {.j = j, .i = i - 1}, {.j = j, .i = i + 1}, {.j = j - 1, .i = i}, {.j = j + 1, .i = i}};
      const PetscScalar values[] = {2 * (cx + cy) + 3 * u[j][i] * u[j][i], -cx, -cx, -cy, -cy};

      PetscCall(MatSetValuesStencil(J, 1, at, 5, at, values, INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(J, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(J, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureError(DM dm, Vec solution, PetscReal *error)
{
  DMDALocalInfo grid;
  PetscScalar **u;
  PetscReal     f;

  PetscFunctionBeginUser;
  *error = 0;
  PetscCall(DMDAGetLocalInfo(dm, &grid));
  PetscCall(DMDAVecGetArrayRead(dm, solution, &u));
  for (PetscInt j = 0; j < grid.my; j++)
    for (PetscInt i = 0; i < grid.mx; i++) *error += PetscAbsScalar(u[j][i] - Exact(&grid, i, j, &f)) / grid.mx / grid.my;
  PetscCall(DMDAVecRestoreArrayRead(dm, solution, &u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM           dm;
  SNES         snes;
  KSP          ksp;
  PC           pc;
  Mat          F;
  Vec          u;
  PetscInt     steps;
  PetscReal    error;
  MatSalvoInfo info;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(
      DMDACreate2d(PETSC_COMM_SELF, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED, DMDA_STENCIL_STAR, 33, 33, 1, 1, 1, 1, NULL, NULL, &dm));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMSetUp(dm));
  PetscCall(DMDASNESSetFunctionLocal(dm, INSERT_VALUES, Residual, NULL));
  PetscCall(DMDASNESSetJacobianLocal(dm, Jacobian, NULL));

  PetscCall(SNESCreate(PETSC_COMM_SELF, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(SNESSetTolerances(snes, PETSC_CURRENT, TOLERANCE / 100, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCCHOLESKY));
  PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERSALVO));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(SNESSolve(snes, NULL, u));

  PetscCall(SNESGetIterationNumber(snes, &steps));
  PetscCall(PCFactorGetMatrix(pc, &F));
  PetscCall(MatSalvoGetInfo(F, &info));
  PetscCall(MeasureError(dm, u, &error));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%" PetscInt_FMT " factorizations and %" PetscInt_FMT " analysis; the solution is %s\n", steps,
                        info.analyses, error < TOLERANCE ? "right" : "wrong"));

  PetscCall(VecDestroy(&u));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return error < TOLERANCE ? 0 : 1;
}

/*TEST

  test:
    requires: double
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/newton.out

  test:
    suffix: single
    requires: single
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/newton_single.out

TEST*/
