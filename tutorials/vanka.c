static const char help[] =
    "Solves Stokes flow on a staggered grid by multigrid with a Vanka smoother. Each cell's pressure and four velocities make\n"
    "a patch, and PCSALVO solves all patches of a level as one batch.\n"
    "  -stag_grid_x 64 -stag_grid_y 64 -pc_mg_levels 4 -dm_mat_type aijcusparse -dm_vec_type cuda\n";

#include <petscdmstag.h>
#include <petscksp.h>
#include <salvo.h>

#define TOLERANCE (PetscDefined(USE_REAL_SINGLE) ? 1e-4 : 1e-8)

/* The equation on the face at a cell's low side along the axis, times the cell's area. No fluid crosses or slips along a wall. */
static PetscErrorCode AddMomentum(DM dm, const PetscInt cells[2], PetscInt i, PetscInt j, int axis, Mat A)
{
  const DMStagStencil face = {.loc = axis ? DMSTAG_DOWN : DMSTAG_LEFT, i, j},
                      sides[] = {{.loc = DMSTAG_ELEMENT, i, j}, {.loc = DMSTAG_ELEMENT, i - !axis, j - axis}};
  const PetscScalar   h = 1.0 / (PetscReal)cells[1 - axis], gradient[] = {h, -h}, minusOne = -1;
  const bool          onWall = (axis ? j : i) % cells[axis] == 0;
  PetscScalar         diagonal = 4;

  PetscFunctionBeginUser;
  for (int k = 0; k < 4 && !onWall; k++) {
    const int           along = k / 2, step = k % 2 ? 1 : -1;
    const DMStagStencil next = {.loc = face.loc, i + step * !along, j + step * along};
    const PetscInt      at = along ? next.j : next.i;

    if (at < 0 || (at == cells[along] && along != axis)) diagonal++;
    else if (along != axis || at % cells[axis]) PetscCall(DMStagMatSetValuesStencil(dm, A, 1, &face, 1, &next, &minusOne, ADD_VALUES));
  }
  PetscCall(DMStagMatSetValuesStencil(dm, A, 1, &face, 1, &face, &diagonal, ADD_VALUES));
  if (onWall) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMStagMatSetValuesStencil(dm, A, 1, &face, 2, sides, gradient, ADD_VALUES));
  PetscCall(DMStagMatSetValuesStencil(dm, A, 2, sides, 1, &face, gradient, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetPatches(DM dm, PC pc)
{
  ISLocalToGlobalMapping toGlobal;
  PetscInt               x, y, width, height, rows[5];
  IS                    *patches;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalToGlobalMapping(dm, &toGlobal));
  PetscCall(DMStagGetCorners(dm, &x, &y, NULL, &width, &height, NULL, NULL, NULL, NULL));
  PetscCall(PetscMalloc1(width * height, &patches));
  for (PetscInt k = 0; k < width * height; k++) {
    const PetscInt      i = x + k % width, j = y + k / width;
    const DMStagStencil patch[] = {{.loc = DMSTAG_LEFT, i, j},
                                   {.loc = DMSTAG_RIGHT, i, j},
                                   {.loc = DMSTAG_DOWN, i, j},
                                   {.loc = DMSTAG_UP, i, j},
                                   {.loc = DMSTAG_ELEMENT, i, j}};

    PetscCall(DMStagStencilToIndexLocal(dm, 2, 5, patch, rows));
    PetscCall(ISLocalToGlobalMappingApply(toGlobal, 5, rows, rows));
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, 5, rows, PETSC_COPY_VALUES, &patches[k]));
  }
  PetscCall(PCSalvoSetBlocks(pc, width * height, patches));
  for (PetscInt k = 0; k < width * height; k++) PetscCall(ISDestroy(&patches[k]));
  PetscCall(PetscFree(patches));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A slight compressibility fixes the pressure's constant. */
static PetscErrorCode Assemble(KSP ksp, Mat A, Mat P, void *context)
{
  PetscInt x, y, width, height, extra[2], cells[2];
  DM       dm;

  PetscFunctionBeginUser;
  PetscCall(KSPGetDM(ksp, &dm));
  PetscCall(DMStagGetGlobalSizes(dm, &cells[0], &cells[1], NULL));
  PetscCall(DMStagGetCorners(dm, &x, &y, NULL, &width, &height, NULL, &extra[0], &extra[1], NULL));
  PetscCall(MatZeroEntries(A));
  for (PetscInt j = y; j < y + height + extra[1]; j++) {
    for (PetscInt i = x; i < x + width + extra[0]; i++) {
      const DMStagStencil cell = {.loc = DMSTAG_ELEMENT, i, j};
      const PetscScalar   slight = -1e-4 / (PetscReal)(cells[0] * cells[1]);

      if (j < cells[1]) PetscCall(AddMomentum(dm, cells, i, j, 0, A));
      if (i < cells[0]) PetscCall(AddMomentum(dm, cells, i, j, 1, A));
      if (i < cells[0] && j < cells[1]) PetscCall(DMStagMatSetValuesStencil(dm, A, 1, &cell, 1, &cell, &slight, ADD_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatScale(A, (PetscReal)(cells[0] * cells[1]))); /* DMStag restricts by averaging */
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multigrid has made each level's grid and smoother by the time that it is set up. */
static PetscErrorCode SetUpSmoothers(KSP ksp)
{
  PetscInt levels;
  PC       multigrid, pc;
  KSP      smoother;
  DM       dm;

  PetscFunctionBeginUser;
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPGetPC(ksp, &multigrid));
  PetscCall(PCMGGetLevels(multigrid, &levels));
  for (PetscInt level = 1; level < levels; level++) {
    PetscCall(PCMGGetSmoother(multigrid, level, &smoother));
    PetscCall(KSPGetDM(smoother, &dm));
    PetscCall(KSPGetPC(smoother, &pc));
    PetscCall(PCSetType(pc, PCSALVO));
    PetscCall(SetPatches(dm, pc));
    PetscCall(PCSetFromOptions(pc));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char defaults[] = "-ksp_type fgmres -pc_type mg -pc_mg_levels 4 -mg_levels_ksp_type gmres -mg_levels_ksp_max_it 6 "
                          "-mg_levels_pc_salvo_type basic -mg_coarse_pc_type svd";
  PetscInt   iterations;
  PetscReal  residual, size;
  DM         dm;
  KSP        ksp;
  Mat        A;
  Vec        x, b, r;

  PetscCall(PetscOptionsInsertString(NULL, defaults));
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SalvoInitializePackage());
  PetscCall(DMStagCreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, 64, 64, PETSC_DECIDE, PETSC_DECIDE, 0, 1, 1,
                           DMSTAG_STENCIL_BOX, 1, NULL, NULL, &dm));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMSetUp(dm));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetDM(ksp, dm));
  PetscCall(KSPSetComputeOperators(ksp, Assemble, NULL));
  PetscCall(KSPSetTolerances(ksp, TOLERANCE, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(SetUpSmoothers(ksp));

  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(VecSetRandom(r, NULL));
  PetscCall(MatMult(A, r, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(b, NORM_2, &size));

  const bool solved = residual < 2 * TOLERANCE * size && iterations <= 20;

  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "multigrid %s the system in at most 20 iterations\n", solved ? "solves" : "does not solve"));
  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return solved ? 0 : 1;
}

/*TEST

  test:
    nsize: 2
    args: -mg_levels_pc_salvo_backend {{host cuda}separate output}
    output_file: output/vanka.out

TEST*/
