static const char help[] = "Times whole Krylov iterations, and a solve with GAMG, against PETSc's CUDA types.\n"
                           "  -sides 22,46,100,160 -gamg_sides 32,48 -gamg_rounds 41\n";

#include <petscksp.h>
#include "support/compare.h"

enum { ITERATIONS = 120 };

typedef struct {
  KSP ksp;
  Mat A;
  Vec x, b;
} Solver;

static PetscErrorCode SolverCreate(Mat H, PetscBool salvo, KSPType method, PCType preconditioner, Solver *s)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CompareUseSalvo(salvo));
  PetscCall(CompareCreateMatrix(H, &s->A));
  PetscCall(MatCreateVecs(s->A, &s->x, &s->b));
  PetscCall(RandomFillVec(s->b, 1));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &s->ksp));
  PetscCall(KSPSetOperators(s->ksp, s->A, s->A));
  PetscCall(KSPSetType(s->ksp, method));
  PetscCall(KSPGetPC(s->ksp, &pc));
  PetscCall(PCSetType(pc, preconditioner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the solution. */
static PetscErrorCode SolverDestroy(Solver *s)
{
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&s->ksp));
  PetscCall(MatDestroy(&s->A));
  PetscCall(VecDestroy(&s->b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(void *context)
{
  const Solver *s = context;

  return KSPSolve(s->ksp, s->b, s->x);
}

static PetscErrorCode CompareAndDestroy(Solver solvers[2])
{
  PetscFunctionBeginUser;
  PetscCall(VectorsCompare("A solution", solvers[1].x, solvers[0].x, SALVO_BY_PRECISION(1e-8, 1e-2)));
  for (int salvo = 0; salvo < 2; salvo++) PetscCall(VecDestroy(&solvers[salvo].x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Salvo replaces only PETSc's own function, so this one runs the unfused step. */
static PetscErrorCode Unfused(KSP ksp, Vec basis[], PetscInt count, Vec x, PetscScalar h[])
{
  return KSPOrthogonalizationClassicalGramSchmidt(ksp, basis, count, x, h);
}

static PetscErrorCode TimeIteration(Solver *s, double *microseconds)
{
  PetscInt iterations;

  PetscFunctionBeginUser;
  PetscCall(TimeMedian(Solve, s, 1, 0.1, microseconds));
  PetscCall(KSPGetIterationNumber(s->ksp, &iterations));
  PetscCheck(iterations == ITERATIONS, PETSC_COMM_SELF, PETSC_ERR_PLIB, "A solve stopped early");
  *microseconds *= 1e6 / ITERATIONS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Row(KSPType method, const char *generator, PetscInt side, Ratios *ratios)
{
  char   name[64];
  double times[2], first, unfused = NAN;
  Solver solvers[2];
  Mat    H;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(name, sizeof(name), "%s:%" PetscInt_FMT, generator, side));
  PetscCall(WorkloadCreate(name, &H));
  for (int salvo = 0; salvo < 2; salvo++) {
    Solver *s = &solvers[salvo];

    PetscCall(SolverCreate(H, (PetscBool)salvo, method, PCJACOBI, s));
    PetscCall(KSPSetTolerances(s->ksp, 0, 0, PETSC_CURRENT, ITERATIONS));
    PetscCall(CompareTimeOnce(Solve, s, &first));
    if (salvo && !strcmp(method, KSPGMRES)) {
      PetscCall(KSPOrthogonalizationSet(s->ksp, Unfused));
      PetscCall(TimeIteration(s, &unfused));
      PetscCall(KSPOrthogonalizationSet(s->ksp, KSPOrthogonalizationClassicalGramSchmidt));
    }
    PetscCall(TimeIteration(s, &times[salvo]));
    PetscCall(SolverDestroy(s));
  }
  PetscCall(CompareAndDestroy(solvers));
  printf("%-6s %-15s %7.1f %7.1f %5.2fx %7.1f %7.1f\n", method, name, times[0], times[1], RatiosAdd(ratios, times[0], times[1]),
         first / ITERATIONS, unfused);
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sign test, which assumes nothing of the scatter: the chance that one of two equal sides wins at most this many rounds. */
static double ChanceOfAtMost(int wins, int rounds)
{
  double chance = 0;

  for (int k = 0; k <= wins; k++) chance += exp(lgamma(rounds + 1) - lgamma(k + 1) - lgamma(rounds - k + 1) - rounds * log(2));
  return chance;
}

static void PrintGain(int rounds, double gains[])
{
  const double median = Median(rounds, gains);
  int          lost = 0, tail = 0;

  while (lost < rounds && gains[lost] <= 0) lost++;
  while (ChanceOfAtMost(tail + 1, rounds) <= 0.025) tail++;
  printf("Salvo's median gain in a round: %.1f ms (%.0f%% confidence: %.1f to %.1f); faster in %d of %d rounds, p = %.1g\n", median * 1e-3,
         100 * (1 - 2 * ChanceOfAtMost(tail, rounds)), gains[tail] * 1e-3, gains[rounds - 1 - tail] * 1e-3, rounds - lost, rounds,
         ChanceOfAtMost(lost, rounds));
}

/* The two sides take turns, since most of the set-up is the same work on the host and its time drifts. The first round loads kernels. */
static PetscErrorCode TimeGAMG(PetscInt side, int rounds)
{
  char    name[64];
  double *whole[2], *again[2], *gains;
  Solver  solvers[2];
  Mat     H;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(name, sizeof(name), "poisson3d:%" PetscInt_FMT, side));
  PetscCall(WorkloadCreate(name, &H));
  PetscCall(PetscMalloc5(rounds + 1, &whole[0], rounds + 1, &whole[1], rounds + 1, &again[0], rounds + 1, &again[1], rounds + 1, &gains));
  for (int round = 0; round <= rounds; round++) {
    for (int turn = 0; turn < 2; turn++) {
      const int salvo = (round + turn) % 2;
      Solver   *s = &solvers[salvo];

      PetscCall(SolverCreate(H, (PetscBool)salvo, KSPCG, PCGAMG, s));
      PetscCall(KSPSetTolerances(s->ksp, SALVO_BY_PRECISION(1e-10, 1e-4), 0, PETSC_CURRENT, PETSC_CURRENT));
      PetscCall(KSPSetFromOptions(s->ksp));
      PetscCall(CompareTimeOnce(Solve, s, &whole[salvo][round]));
      PetscCall(CompareTimeOnce(Solve, s, &again[salvo][round]));
      PetscCall(SolverDestroy(s));
    }
    PetscCall(CompareAndDestroy(solvers));
    gains[round] = whole[0][round] - whole[1][round];
  }
  for (int salvo = 0; salvo < 2; salvo++) {
    const double median = Median(rounds, whole[salvo] + 1);

    printf("CG with GAMG, %s, %s: set-up and solve %.1f ms (%.1f to %.1f), another solve %.2f ms\n", name, salvo ? "Salvo" : "PETSc",
           median * 1e-3, whole[salvo][1] * 1e-3, whole[salvo][rounds] * 1e-3, Median(rounds, again[salvo] + 1) * 1e-3);
  }
  PrintGain(rounds, gains + 1);
  fflush(stdout);
  PetscCall(PetscFree5(whole[0], whole[1], again[0], again[1], gains));
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  sides[LIST] = {22, 46, 100, 160}, gamgSides[LIST] = {32, 48}, count = 4, gamgCount = 2, rounds = 41;
  Ratios    ratios[] = {{.name = "GMRES(30)"}, {.name = "CG"}};
  PetscBool present, chosen;
  Card      card;

  PetscCall(CompareBegin(&argc, &argv, help, &card, &present));
  if (!present) return PetscFinalize();
  PetscCall(CompareGetList("-sides", sides, &count));
  PetscCall(CompareGetList("-gamg_sides", gamgSides, &gamgCount));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-gamg_rounds", &rounds, NULL));
  PetscCheck(rounds > 0, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "-gamg_rounds must be at least 1");
  printf("An iteration with Jacobi: PETSc, Salvo, ratio, Salvo in its first solve with set-up, Salvo without the fused Gram-Schmidt\n");
  for (PetscInt i = 0; i < count; i++) PetscCall(Row(KSPGMRES, "convdiff3d", sides[i], &ratios[0]));
  for (PetscInt i = 0; i < count; i++) PetscCall(Row(KSPCG, "poisson3d", sides[i], &ratios[1]));
  PetscCall(RatiosPrint(ratios, 2));
  /* cuSPARSE 12.6.3 can hang in the Galerkin product, on either side. */
  PetscCall(PetscOptionsHasName(NULL, NULL, "-matptap_backend_cpu", &chosen));
  if (!chosen) PetscCall(PetscOptionsSetValue(NULL, "-matptap_backend_cpu", "true"));
  for (PetscInt i = 0; i < gamgCount; i++) PetscCall(TimeGAMG(gamgSides[i], (int)rounds));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

TEST*/
