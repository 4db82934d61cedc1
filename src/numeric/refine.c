/* Checks a solution against the private copy of A, and refines it, all in the back end. */
#include "numeric.h"

/* Refinement stops at these, or when it no longer halves any of them. */
#define ENOUGH_BACKWARD      SALVO_SCALED(4e-15)
#define ENOUGH_SCALED        SALVO_SCALED(1e-13)
#define ENOUGH_COMPONENTWISE SALVO_SCALED(1e-11)
#define ENOUGH_RELATIVE      SALVO_SCALED(2e-13)
#define MAX_STEPS            12

#define GUARANTEED_BACKWARD SALVO_SCALED(1e-14)
#define GOOD_SCALED         SALVO_SCALED(1e-11)

/* A huge x has a small backward error whatever b is. So a residual above SALVO_CONSISTENT passes only within these bounds on it and on
   the drift of x. An ill-conditioned system's x stays put when it is refined; an inconsistent one's grows by itself in each step. */
#define MAX_RELATIVE 1e-2
#define MAX_DRIFT    0.05

/* Leaves A x at the start of the residual buffer, followed by |A||x| and room for norms. */
static PetscErrorCode Multiply(SalvoSolver *s, PetscBool transpose, PetscInt columns, SalvoOperand x)
{
  const SalvoOffset   n = s->matrix.pattern.n;
  const SalvoProduct *A;

  PetscFunctionBegin;
  PetscCall(SalvoSolverGetProduct(s, transpose, &A));
  SalvoReserve(&s->engine, &s->held.residual, (2 * n + SALVO_NORMS) * columns * sizeof(SalvoScalar));
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);

  SalvoScalar *const      y = s->held.residual.data;
  const SalvoSpmvOperands operands = {
      .x = x.data, .y = y, .magnitude = (SalvoReal *)(y + n * columns), .count = (SalvoIndex)columns, .ldx = x.ld, .ldy = n};

  PetscCall(SalvoProductApply(&s->engine, A, &operands));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SalvoReal Worse(SalvoReal worst, SalvoReal error, SalvoReal size)
{
  return error == 0 ? worst : isfinite(error) ? PetscMax(worst, error / size) : INFINITY;
}

/* Leaves b - A x in the residual buffer. A right-hand side with NaN or Inf passes, and gives what it gives. */
static PetscErrorCode Measure(SalvoSolver *s, PetscBool transpose, PetscInt columns, SalvoOperand b, SalvoOperand x, SalvoQuality *q)
{
  const SalvoIndex n = s->matrix.pattern.n;
  SalvoReal        norms[SALVO_SOLVE_COLUMNS][SALVO_NORMS];

  PetscFunctionBegin;
  q->backward = q->scaled = q->componentwise = q->relative = q->drift = q->scaledDrift = 0;
  PetscCall(Multiply(s, transpose, columns, x));
  if (s->engine.wanted) PetscFunctionReturn(PETSC_SUCCESS);

  SalvoScalar *const  r = s->held.residual.data;
  const SalvoOffset   size = (SalvoOffset)n * columns;
  const SalvoResidual residual = {n, (SalvoIndex)columns,        b.data, b.ld, s->factors.scale[transpose], (SalvoReal *)(r + size),
                                  r, (SalvoReal *)(r + 2 * size)};

  SalvoCallBackend(&s->engine, zero, residual.norms, columns * sizeof(norms[0]));
  SalvoLaunch(&s->engine, residual, &residual);
  PetscCall(SalvoDownload(&s->engine, norms, residual.norms, columns * sizeof(norms[0])));
  for (PetscInt c = 0; c < columns; c++) {
    if (!isfinite(norms[c][SALVO_NORM_B])) continue;
    q->backward = Worse(q->backward, norms[c][SALVO_NORM_R], norms[c][SALVO_NORM_D]);
    q->scaled = Worse(q->scaled, norms[c][SALVO_NORM_SCALED_R], norms[c][SALVO_NORM_SCALED_D]);
    q->componentwise = Worse(q->componentwise, norms[c][SALVO_NORM_R_OVER_D], 1);
    q->relative = Worse(q->relative, norms[c][SALVO_NORM_R], norms[c][SALVO_NORM_B]);
    if (norms[c][SALVO_NORM_R] > SALVO_CONSISTENT * norms[c][SALVO_NORM_B]) {
      q->drift = Worse(q->drift, fabs(norms[c][SALVO_NORM_D] - q->size[c]), norms[c][SALVO_NORM_D]);
      q->scaledDrift = Worse(q->scaledDrift, fabs(norms[c][SALVO_NORM_SCALED_D] - q->scaledSize[c]), norms[c][SALVO_NORM_SCALED_D]);
    }
    q->scaledSize[c] = norms[c][SALVO_NORM_SCALED_D];
    q->size[c] = norms[c][SALVO_NORM_D];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool StillFalling(SalvoReal now, SalvoReal before, SalvoReal enough)
{
  return now > enough && now < 0.5 * before;
}

static PetscBool WorthAnotherStep(const SalvoQuality *now, const SalvoQuality *before)
{
  if (now->steps >= MAX_STEPS || !isfinite(now->backward)) return PETSC_FALSE;
  return (!now->steps && now->drift > 0) ||
         StillFalling(now->backward, before->backward, now->relative > ENOUGH_RELATIVE ? 2 * SALVO_EPSILON : ENOUGH_BACKWARD) ||
         StillFalling(now->scaled, before->scaled, ENOUGH_SCALED) ||
         StillFalling(now->componentwise, before->componentwise, ENOUGH_COMPONENTWISE);
}

/* The solution that null pivots single out may lie far along the null space, and then its own rounding is the residual. */
static PetscBool IsTooLong(const SalvoSolver *s, const SalvoQuality *q)
{
  return s->status.nulls && q->backward <= ENOUGH_BACKWARD && q->relative > ENOUGH_RELATIVE && q->relative < SALVO_CONSISTENT;
}

/* Solves for resident columns, and refines. */
PetscErrorCode SalvoSolverRefine(SalvoSolver *s, PetscBool transpose, PetscInt columns, SalvoOperand b, SalvoOperand x,
                                 SalvoQuality *quality)
{
  const SalvoOffset n = s->matrix.pattern.n;
  const int         kind = SALVO_WHOLE | (transpose ? SALVO_TRANSPOSED : 0);
  SalvoQuality      before = {.backward = INFINITY, .scaled = INFINITY, .componentwise = INFINITY};
  PetscBool         shortened = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(SalvoSolverSweep(s, kind, PETSC_FALSE, columns, b, x));
  PetscCall(PetscLogEventBegin(SALVO_Check, 0, 0, 0, 0));
  for (*quality = (SalvoQuality){};; quality->steps++) {
    PetscCall(Measure(s, transpose, columns, b, x, quality));
    PetscCall(PetscInfo(NULL, "Salvo after %d refinement steps: backward error %g, scaled %g, componentwise %g, relative residual %g\n",
                        (int)quality->steps, (double)quality->backward, (double)quality->scaled, (double)quality->componentwise,
                        (double)quality->relative));

    const SalvoOperand r = SalvoResident(&s->engine, s->held.residual.data, n);

    if (!WorthAnotherStep(quality, &before)) {
      if (shortened || !IsTooLong(s, quality)) break;
      shortened = PETSC_TRUE;
      PetscCall(SalvoSolverProject(s, transpose, PETSC_TRUE, columns, x, r.data));
      PetscCall(Measure(s, transpose, columns, b, x, quality));
    }
    before = *quality;
    PetscCall(SalvoSolverProject(s, transpose, PETSC_FALSE, columns, r, r.data + n * columns));
    PetscCall(SalvoSolverSweep(s, kind, PETSC_TRUE, columns, r, x));
  }
  PetscCall(PetscLogEventEnd(SALVO_Check, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves a system that is known to have a solution: b = A z, for a fixed z that looks random in the balanced units, if any. */
PetscErrorCode SalvoSolverProbe(SalvoSolver *s, SalvoQuality *quality)
{
  const SalvoIndex n = s->matrix.pattern.n;
  SalvoEngine     *engine = &s->engine;

  PetscFunctionBegin;
  if (!s->held.probe.data) {
    SalvoScalar *z;
    uint32_t     state = 1;

    PetscCall(PetscCalloc1(3 * (size_t)n, &z));
    for (SalvoIndex i = 0; i < n; i++) {
      state = 1664525 * state + 1013904223;
      z[i] = ldexp(state * 0x1p-31 - 1, s->balanced ? s->base[i] : 0);
    }
    PetscCall(SalvoUpload(engine, &s->held.probe, z, 3 * (size_t)n * sizeof(*z)));
    PetscCall(PetscFree(z));
  }
  PetscCall(Multiply(s, PETSC_FALSE, 1, SalvoResident(engine, s->held.probe.data, n)));
  if (engine->wanted) PetscFunctionReturn(PETSC_SUCCESS);

  const SalvoOperand b = SalvoResident(engine, (SalvoScalar *)s->held.probe.data + n, n), x = SalvoResident(engine, b.data + n, n);

  PetscCall(SalvoTransfer(engine, b, SalvoResident(engine, s->held.residual.data, n), n, 1));
  PetscCall(SalvoSolverRefine(s, PETSC_FALSE, 1, b, x, quality));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In rows of large entries, the rounding of the right x can outweigh a b of small ones. */
static PetscBool IsClearlyRegular(const SalvoSolver *s, const SalvoQuality *q)
{
  return !SalvoHasTinyPivots(s) && q->componentwise <= ENOUGH_COMPONENTWISE && q->scaledDrift <= SALVO_CONSISTENT;
}

SalvoVerdict SalvoJudge(const SalvoSolver *s, const SalvoQuality *q)
{
  /* Who allows null pivots accepts that they were not quite zero. */
  const SalvoReal floor = s->status.nulls && s->policy.nullPivots ? SalvoNoise(s) : 0;

  if ((q->relative > MAX_RELATIVE || q->drift > MAX_DRIFT) && !s->policy.shifted && !IsClearlyRegular(s, q)) return SALVO_VERDICT_BAD;
  if (q->backward > PetscMax(GUARANTEED_BACKWARD, floor)) return SALVO_VERDICT_BAD;
  return q->scaled > GOOD_SCALED && !s->status.nulls ? SALVO_VERDICT_PASSABLE : SALVO_VERDICT_GOOD;
}
