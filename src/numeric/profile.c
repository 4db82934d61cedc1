/* Times the levels of the plan by the GPU's own clock, so that they overlap as they do in use. */
#include "numeric.h"

/* A level is charged the time by which it outlasts all that come before it. */
static double Charge(SalvoClock *reached, SalvoClock end)
{
  const SalvoClock before = *reached;

  *reached = PetscMax(before, end);
  return 1e-9 * (double)(*reached - before);
}

static PetscErrorCode Time(SalvoSolver *s, PetscInt columns, SalvoClock *clocks, double *seconds)
{
  const SalvoIndex   n = s->plan.order.n, levels = s->plan.levels;
  const SalvoOperand b = SalvoResident(&s->engine, s->held.b.data, n), x = SalvoResident(&s->engine, s->held.x.data, n);
  SalvoClock         reached;

  PetscFunctionBegin;
  SalvoCallBackend(&s->engine, zero, s->clocks.data, s->clocks.bytes);
  PetscCall(SalvoSolverKeepTiny(s, s->keepTiny));
  PetscCall(SalvoDownload(&s->engine, clocks, s->clocks.data, s->clocks.bytes));
  reached = ~clocks[0];
  for (SalvoIndex level = 0; level < levels; level++) seconds[3 * level] = Charge(&reached, clocks[1 + level]);

  SalvoCallBackend(&s->engine, zero, s->clocks.data, s->clocks.bytes);
  SalvoCallBackend(&s->engine, zero, b.data, s->held.b.bytes);
  PetscCall(SalvoSolverSweep(s, SALVO_WHOLE, PETSC_FALSE, columns, b, x));
  PetscCall(SalvoDownload(&s->engine, clocks, s->clocks.data, s->clocks.bytes));
  reached = ~clocks[0];
  for (SalvoIndex level = 0; level < levels; level++) seconds[3 * level + 1] = Charge(&reached, clocks[1 + 2 * level]);
  for (SalvoIndex level = levels - 1; level >= 0; level--) seconds[3 * level + 2] = Charge(&reached, clocks[2 + 2 * level]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoSolverTimeLevels(SalvoSolver *s, PetscInt columns, double *seconds)
{
  const size_t count = 1 + 2 * (size_t)s->plan.levels, bytes = (size_t)s->plan.order.n * columns * sizeof(SalvoScalar);
  SalvoClock  *clocks;

  PetscFunctionBegin;
  PetscCall(SalvoEngineBegin(&s->engine));
  PetscCall(PetscCalloc1(count, &clocks));
  SalvoReserve(&s->engine, &s->clocks, count * sizeof(*clocks));
  SalvoReserve(&s->engine, &s->held.b, bytes);
  SalvoReserve(&s->engine, &s->held.x, bytes);
  if (!s->engine.wanted) PetscCall(Time(s, columns, clocks, seconds));
  SalvoRelease(&s->engine, &s->clocks, 1);
  PetscCall(PetscFree(clocks));
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscCheck(!s->engine.wanted, PETSC_COMM_SELF, PETSC_ERR_MEM, "Timing the levels needs %zu more bytes on the GPU", s->engine.wanted);
  PetscFunctionReturn(PETSC_SUCCESS);
}
