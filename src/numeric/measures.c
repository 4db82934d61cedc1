/* The determinant and the condition number of the matrix last factored. */
#include "numeric.h"

#define MOST_GUESSES 5 /* as in LAPACK's estimator; two or three are usual */

/* Multiplies *sign by that of a permutation, which is spent. */
static PetscErrorCode ApplyParity(SalvoIndex n, SalvoIndex *permutation, PetscInt *sign)
{
  PetscFunctionBegin;
  for (SalvoIndex i = 0; i < n; i++) {
    for (SalvoIndex j; (j = permutation[i]) != i; *sign = -*sign) {
      PetscCheck(j < n && permutation[j] != j, PETSC_COMM_SELF, PETSC_ERR_PLIB, "The pivots' order is not a permutation");
      permutation[i] = permutation[j];
      permutation[j] = j;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each side of a diagonal tile is a lower triangle with permuted columns, so a column's first nonzero tells where it came from. */
static PetscErrorCode ApplyTileParity(SalvoSolver *s, SalvoStrip strip, SalvoIndex pivots, SalvoScalar *copy, PetscInt *sign)
{
  const SalvoOffset stride = SalvoStripStride(strip), size = stride * strip.rows;
  const SalvoOffset apart = SalvoStripOffset(strip, pivots, 1) - strip.offset;
  SalvoIndex        order[SALVO_WIDE_TILE];

  PetscFunctionBegin;
  PetscCall(SalvoTransfer(&s->engine, (SalvoOperand){.data = copy, .ld = size},
                          SalvoResident(&s->engine, s->factors.arena + strip.offset + stride * strip.first, apart), size, 2));
  for (int side = 0; side < 2; side++) {
    for (SalvoIndex j = 0; j < strip.rows; j++) {
      for (order[j] = 0; order[j] < strip.rows && copy[side * size + j * stride + order[j]] == 0;) order[j]++;
    }
    PetscCall(ApplyParity(strip.rows, order, sign));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For LU: the signs of the plan's two permutations, and of those inside the tiles. */
static PetscErrorCode ApplyParities(SalvoSolver *s, PetscInt *sign)
{
  const SalvoPlan *plan = &s->plan;
  SalvoIndex      *order;
  SalvoScalar     *copy;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(plan->order.n, &order, 2 * SALVO_WIDE_TILE * SALVO_WIDE_TILE, &copy));
  for (int side = 0; side < 2; side++) {
    PetscCall(PetscArraycpy(order, plan->position[side], plan->order.n));
    PetscCall(ApplyParity(plan->order.n, order, sign));
  }
  for (const SalvoFront *front = plan->fronts; !s->columns.start && front < plan->fronts + plan->frontCount; front++) {
    for (const SalvoStrip *strip = plan->strips + front->strip; strip < plan->strips + front->strip + front->pivotStrips; strip++) {
      if (strip->rows > 1) PetscCall(ApplyTileParity(s, *strip, front->pivots, copy, sign));
    }
  }
  PetscCall(PetscFree2(order, copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product that cannot overflow. */
typedef struct {
  double     fraction;
  PetscInt64 exponent;
} Product;

static void MultiplyBy(Product *product, double factor)
{
  int power;

  product->fraction = frexp(product->fraction * factor, &power);
  product->exponent += power;
}

/* The product of the pivots over that of the scales, as its logarithm and a number of magnitude 1. */
static PetscErrorCode MultiplyPivots(SalvoSolver *s, double *logarithm, SalvoScalar *phase)
{
  const SalvoIndex n = s->matrix.pattern.n;
  Product          product = {1, 0};
  SalvoScalar     *pivots;
  SalvoReal       *scales;

  PetscFunctionBegin;
  PetscCall(SalvoSolverGetPivots(s, &pivots));
  for (SalvoIndex k = 0; k < n; k++) {
    MultiplyBy(&product, SalvoAbs(pivots[k]));
    *phase = SalvoWithPhase(1, *phase * pivots[k]);
  }
  PetscCall(PetscFree(pivots));
  PetscCall(PetscMalloc1(n, &scales));
  for (int side = 0; side < 2; side++) {
    PetscCall(SalvoDownload(&s->engine, scales, s->factors.scale[side], n * sizeof(*scales)));
    for (SalvoIndex k = 0; k < n; k++) MultiplyBy(&product, 1.0 / scales[k]);
  }
  PetscCall(PetscFree(scales));
  *logarithm = log(product.fraction) + M_LN2 * (double)product.exponent;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The logarithm is NaN if there is none to be had; s->failure then says why. */
PetscErrorCode SalvoSolverDeterminant(SalvoSolver *s, SalvoScalar *logarithm, PetscInt *sign)
{
  PetscInt    signs[3] = {0, 1, 0};
  SalvoScalar phase = 1;
  double      size = 0;

  PetscFunctionBegin;
  if (!SalvoIsSingular(s->failure)) PetscCall(SalvoSolverInertia(s, signs));
  *logarithm = signs[0] < 0 ? NAN : -INFINITY;
  *sign = 0;
  if (signs[0] < 0 || signs[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SalvoEngineBegin(&s->engine));
  PetscCall(MultiplyPivots(s, &size, &phase));
  *sign = SalvoRe(phase) < 0 ? -1 : 1;
  *logarithm = SalvoFromParts(size, atan2(*sign * SalvoIm(phase), fabs(SalvoRe(phase))));
  if (!s->matrix.symmetric) PetscCall(ApplyParities(s, sign));
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The largest sum of magnitudes in a column. sums is workspace. */
static PetscErrorCode MatrixNorm(SalvoSolver *s, SalvoReal *sums, SalvoReal *norm)
{
  const SalvoPattern *A = &s->matrix.pattern;
  SalvoScalar        *values;

  PetscFunctionBegin;
  PetscCall(SalvoEngineBegin(&s->engine));
  PetscCall(SalvoSolverGetHostValues(s, &values));
  PetscCall(SalvoEngineEnd(&s->engine));
  PetscCall(PetscArrayzero(sums, A->n));
  for (SalvoIndex e = 0; e < A->start[A->n]; e++) sums[A->column[e]] += SalvoAbs(values[e]);
  *norm = 0;
  for (SalvoIndex j = 0; j < A->n; j++) *norm = PetscMax(*norm, sums[j]);
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves for b, and raises *bound to |x| / |b|. After a failure it does nothing. */
static PetscErrorCode TryVector(SalvoSolver *s, int kind, SalvoScalar *b, SalvoScalar *x, SalvoReal *bound)
{
  const SalvoIndex n = s->matrix.pattern.n;
  SalvoReal        in = 0, out = 0;

  PetscFunctionBegin;
  if (!s->failure) PetscCall(SalvoSolverSolve(s, kind, 1, (SalvoOperand){.data = b, .ld = n}, (SalvoOperand){.data = x, .ld = n}));
  if (s->failure || !bound) PetscFunctionReturn(PETSC_SUCCESS);
  for (SalvoIndex i = 0; i < n; i++) {
    in += SalvoAbs(b[i]);
    out += SalvoAbs(x[i]);
  }
  *bound = PetscMax(*bound, out / in);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Hager's ascent to the largest column of the inverse, with Higham's alternating vector for matrices that mislead it. */
static PetscErrorCode InverseNorm(SalvoSolver *s, SalvoScalar *b, SalvoScalar *x, SalvoReal *bound)
{
  const SalvoIndex n = s->matrix.pattern.n;

  PetscFunctionBegin;
  *bound = 0;
  for (SalvoIndex i = 0; i < n; i++) b[i] = 1;
  for (int guess = 0; guess < MOST_GUESSES; guess++) {
    const SalvoReal before = *bound;
    SalvoIndex      steepest = 0;

    PetscCall(TryVector(s, SALVO_WHOLE, b, x, bound));
    if (*bound == before) break;
    for (SalvoIndex i = 0; i < n; i++) b[i] = SalvoWithPhase(1, SalvoConj(x[i]));
    PetscCall(TryVector(s, SALVO_WHOLE | SALVO_TRANSPOSED, b, x, NULL));
    for (SalvoIndex i = 0; i < n; i++) steepest = SalvoAbs(x[i]) > SalvoAbs(x[steepest]) ? i : steepest;
    for (SalvoIndex i = 0; i < n; i++) b[i] = i == steepest;
  }
  for (SalvoIndex i = 0; i < n; i++) b[i] = (i % 2 ? -1 : 1) * (1 + (SalvoReal)i / n);
  PetscCall(TryVector(s, SALVO_WHOLE, b, x, bound));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the 1-norm. Infinite for a matrix that is singular, or too nearly so to be solved with; NaN after any other failure. */
PetscErrorCode SalvoSolverCondition(SalvoSolver *s, SalvoReal *estimate)
{
  const SalvoFailure unsolved = s->failure == SALVO_UNSOLVED ? SALVO_UNSOLVED : SALVO_OK;
  const SalvoIndex   n = s->matrix.pattern.n;
  SalvoScalar       *b, *x;
  SalvoReal          norm = 1, inverseNorm = 1;

  PetscFunctionBegin;
  if (unsolved) s->failure = SALVO_OK;
  PetscCall(PetscMalloc2(n, &b, n, &x));
  if (n && !s->failure) {
    PetscCall(MatrixNorm(s, (SalvoReal *)b, &norm));
    PetscCall(InverseNorm(s, b, x, &inverseNorm));
  }
  PetscCall(PetscFree2(b, x));
  if (s->failure) *estimate = SalvoIsSingular(s->failure) || s->failure == SALVO_UNSOLVED ? INFINITY : NAN;
  else *estimate = s->status.nulls ? INFINITY : norm * inverseNorm;
  if (!s->failure || s->failure == SALVO_UNSOLVED) s->failure = unsolved;
  PetscFunctionReturn(PETSC_SUCCESS);
}
