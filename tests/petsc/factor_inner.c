static const char help[] = "Puts the solver inside PETSc's parallel preconditioners, time steppers and optimisers.\n";

#include <petscdmda.h>
#include <petsctao.h>
#include <petscts.h>
#include <check.h>
#include <events.h>

enum { SIDE = 17 };

/* Two coupled Laplacians, with upwinded convection of this strength. */
static PetscErrorCode CreateProblem(PetscReal wind, DM *grid, Mat *A)
{
  DMDALocalInfo own;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, SIDE, SIDE, PETSC_DECIDE, PETSC_DECIDE, 2,
                         1, NULL, NULL, grid));
  PetscCall(DMSetUp(*grid));
  PetscCall(DMCreateMatrix(*grid, A));
  PetscCall(DMDAGetLocalInfo(*grid, &own));
  for (PetscInt k = 0; k < 2 * own.xm * own.ym; k++) {
    const PetscInt    c = k % 2, i = own.xs + k / 2 % own.xm, j = own.ys + k / 2 / own.xm;
    const MatStencil  near[] = {{0, j, i, c}, {0, j, i, !c}, {0, j, i - 1, c}, {0, j, i + 1, c}, {0, j - 1, i, c}, {0, j + 1, i, c}};
    const PetscScalar values[] = {4.1 + wind, -0.1, -1 - wind, -1, -1, -1};

    for (int e = 0; e < 6; e++) {
      if (PetscMin(near[e].i, near[e].j) >= 0 && PetscMax(near[e].i, near[e].j) < SIDE)
        PetscCall(MatSetValuesStencil(*A, 1, near, 1, near + e, values + e, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Options under a prefix. Salvo gets the test's back end. */
static PetscErrorCode SetOptions(const char *prefix, const char *options)
{
  const char *backend = BackendUnderTest(); /* before the prefix hides it */

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsPrefixPush(NULL, prefix));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_salvo_backend", backend));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define DIRECT(type) "-ksp_type preonly -pc_type " type " -pc_factor_mat_solver_type salvo"

/* The most that any rank has made since the last call. */
static PetscErrorCode TakeFactorizations(int *count)
{
  PetscFunctionBeginUser;
  PetscCall(EventsTake("SalvoFactor", count));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, count, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *type, *options, *inner[3]; /* the inner solvers' prefixes */
  int         factors;
} Outer;

/* Solves twice, with new values the second time. Without Salvo, the inner solvers are PETSc's own LU. */
static PetscErrorCode SolveInside(const Outer *outer, PetscBool salvo, PetscInt *iterations)
{
  char     prefix[64], inner[128];
  DM       grid;
  Mat      A, P;
  KSP      ksp;
  PC       pc;
  Vec      x, b;
  Accuracy accuracy;

  PetscFunctionBeginUser;
  /* PCASM would call a partitioner, and a threaded one does not repeat itself. */
  PetscCall(PetscOptionsSetValue(NULL, "-mat_partitioning_type", "current"));
  PetscCall(CreateProblem(0, &grid, &A));
  PetscCall(MatConvert(A, strcmp(outer->type, PCBDDC) ? MATSAME : MATIS, MAT_INITIAL_MATRIX, &P));
  PetscCall(PetscSNPrintf(prefix, sizeof prefix, "%s%d_", outer->type, (int)salvo));
  PetscCall(SetOptions(prefix, outer->options));
  for (int k = 0; k < 3 && outer->inner[k]; k++) {
    PetscCall(PetscSNPrintf(inner, sizeof inner, "%s%s", prefix, outer->inner[k]));
    PetscCall(SetOptions(inner, salvo ? DIRECT("lu") : "-ksp_type preonly -pc_type redundant"));
  }
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, prefix));
  PetscCall(KSPSetType(ksp, KSPFGMRES));
  PetscCall(KSPSetTolerances(ksp, SALVO_BY_PRECISION(1e-9, 1e-4), PETSC_CURRENT, PETSC_CURRENT, 100));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, outer->type));
  if (!strcmp(outer->type, PCMG)) PetscCall(PCSetDM(pc, grid));
  PetscCall(KSPSetOperators(ksp, P, P));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(b, 0));
  for (int round = 0; round < 2; round++) {
    PetscCall(MatScale(A, 2));
    PetscCall(MatScale(P, 2));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
    Expect(accuracy.residual < SALVO_BY_PRECISION(1e-8, 1e-3), "the relative residual is %g", accuracy.residual);
  }
  PetscCall(KSPGetTotalIterations(ksp, iterations));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&P));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preconditioners(void)
{
  const Outer outers[] = {
      {PCBJACOBI, "-pc_bjacobi_local_blocks 3", {"sub_"}, 3},
      {PCASM, "-pc_asm_local_blocks 2", {"sub_"}, 2},
      {PCFIELDSPLIT, "-pc_fieldsplit_block_size 2", {"fieldsplit_0_", "fieldsplit_1_"}, 2},
      {PCMG, "-pc_mg_levels 3 -pc_mg_galerkin", {"mg_coarse_"}, 1},
      {PCGAMG, "", {"mg_coarse_sub_"}, 1},
      {PCREDUNDANT, "", {"redundant_"}, 1},
      {PCTELESCOPE, "-pc_telescope_reduction_factor 2", {"telescope_"}, 1},
      {PCBDDC, "", {"pc_bddc_dirichlet_", "pc_bddc_neumann_", "pc_bddc_coarse_"}, 3},
  };

  PetscFunctionBeginUser;
  FOR_EACH(k, outers) {
    PetscInt iterations[2];
    int      count;

    Describe("%s", outers[k].type);
    for (int salvo = 0; salvo < 2; salvo++) PetscCall(SolveInside(&outers[k], salvo, &iterations[salvo]));
    PetscCall(TakeFactorizations(&count));
    Expect(count == 2 * outers[k].factors && iterations[0] == iterations[1], "%d factorizations, and %d iterations in place of %d", count,
           (int)iterations[1], (int)iterations[0]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For u' = -A u the adjoint carries any c back to a lambda with lambda . u(0) = c . u(T). It needs the transposed solves. */
static PetscErrorCode Adjoint(void)
{
  DM          grid;
  Mat         A;
  TS          ts;
  Vec         first, u, lambda;
  PetscScalar forward, backward;
  int         count;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(3, &grid, &A));
  PetscCall(MatScale(A, -1));
  PetscCall(MatCreateVecs(A, &u, &lambda));
  PetscCall(VecDuplicate(u, &first));
  PetscCall(RandomFillVec(first, 0));
  PetscCall(RandomFillVec(lambda, 1));
  PetscCall(VecCopy(first, u));
  PetscCall(SetOptions("heat_", DIRECT("lu") " -ts_type beuler -ts_max_steps 5 -ts_trajectory_type memory"));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetOptionsPrefix(ts, "heat_"));
  PetscCall(TSSetRHSFunction(ts, NULL, TSComputeRHSFunctionLinear, NULL));
  PetscCall(TSSetRHSJacobian(ts, A, A, TSComputeRHSJacobianConstant, NULL));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(TSSetSaveTrajectory(ts));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSSolve(ts, u));
  PetscCall(VecTDot(lambda, u, &forward));
  PetscCall(TSSetCostGradients(ts, 1, &lambda, NULL));
  PetscCall(TSAdjointSolve(ts));
  PetscCall(VecTDot(lambda, first, &backward));
  PetscCall(TakeFactorizations(&count));
  Expect(count && forward != 0 && PetscAbsScalar(forward - backward) < ROUNDING(1e-12),
         "%d factorizations give " SCALAR_FMT " and " SCALAR_FMT, count, SCALAR_PARTS(forward), SCALAR_PARTS(backward));
  PetscCall(TSDestroy(&ts));
  PetscCall(VecDestroy(&first));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&lambda));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x . A x / 2, whose Hessian is A. */
static PetscErrorCode Quadratic(Tao tao, Vec x, PetscReal *value, Vec gradient, void *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatMult(A, x, gradient));
  PetscCall(VecDotRealPart(x, gradient, value));
  *value /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepHessian(Tao tao, Vec x, Mat H, Mat P, void *context)
{
  return PETSC_SUCCESS;
}

static PetscErrorCode Optimiser(void)
{
  DM        grid;
  Mat       A;
  Tao       tao;
  Vec       x;
  PetscInt  iterations;
  PetscReal norm;
  int       count;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(0, &grid, &A));
  PetscCall(MatCreateVecs(A, &x, NULL));
  PetscCall(RandomFillVec(x, 0));
  PetscCall(SetOptions("tao_nls_", DIRECT("cholesky")));
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(TaoSetType(tao, TAONLS));
  PetscCall(TaoSetSolution(tao, x));
  PetscCall(TaoSetObjectiveAndGradient(tao, NULL, Quadratic, A));
  PetscCall(TaoSetHessian(tao, A, A, KeepHessian, NULL));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoSolve(tao));
  PetscCall(TaoGetIterationNumber(tao, &iterations));
  PetscCall(VecNorm(x, NORM_2, &norm));
  PetscCall(TakeFactorizations(&count));
  Expect(count == 1 && iterations == 1 && norm < ROUNDING(1e-12), "%d factorizations and %d steps end %g from the minimum", count,
         (int)iterations, norm);
  PetscCall(TaoDestroy(&tao));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"preconditioners", Preconditioners}, {"adjoint", Adjoint}, {"optimiser", Optimiser}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/* PETSc has TAO's Newton methods for real scalars only. */

/*TEST

  test:
    nsize: 2
    args: -mat_salvo_backend {{host cuda}separate output} -only preconditioners,adjoint
    output_file: output/factor_inner.out

  test:
    suffix: optimiser
    requires: !complex
    nsize: 2
    args: -mat_salvo_backend {{host cuda}separate output} -only optimiser
    output_file: output/factor_inner_optimiser.out

TEST*/
