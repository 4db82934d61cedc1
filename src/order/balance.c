/* Curtis and Reid's scaling, which brings the entries' logarithms nearest to zero in the least-squares sense. A matrix in any units comes
   out the same. Each row's best scale is its mean, which leaves a graph Laplacian on the columns, for conjugate gradients. */
#include <math.h>
#include <salvo/private/order.h>

/* What is left after these varies little from a column to its neighbours. */
#define MOST_STEPS 100
#define ENOUGH     1e-8 /* the mean square of the corrections that the columns still ask for */

/* Rows, or columns, whose largest entries are within this ratio cannot hide each other from a matching's scaling. */
#define FAR_APART SALVO_BY_PRECISION(1e8, 3e3)

static PetscBool SpreadIsWide(SalvoIndex n, const SalvoReal *sizes)
{
  double least = INFINITY, most = 0;

  for (SalvoIndex i = 0; i < n; i++) {
    if (sizes[i] > 0) least = PetscMin(least, sizes[i]);
    most = PetscMax(most, sizes[i]);
  }
  return most / least > FAR_APART;
}

/* Judged by the largest entries off the diagonal. Assembly leaves rounding errors among the small ones, and penalties lie on it. */
PetscErrorCode SalvoUnitsAreFarApart(const SalvoPattern *A, const SalvoScalar *values, PetscBool *apart)
{
  SalvoReal *inRow, *inColumn;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(A->n, &inRow, A->n, &inColumn));
  for (SalvoIndex i = 0; i < A->n; i++) {
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      const SalvoReal size = A->column[e] == i ? 0 : SalvoAbs(values[e]);

      inRow[i] = PetscMax(inRow[i], size);
      inColumn[A->column[e]] = PetscMax(inColumn[A->column[e]], size);
    }
  }
  *apart = SpreadIsWide(A->n, inRow) || SpreadIsWide(A->n, inColumn);
  PetscCall(PetscFree2(inRow, inColumn));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sums over each column how far its entries of offset + scale lie from their rows' means. offset may be NULL. */
static void SumDeviations(const SalvoPattern *A, const double *cost, const double *offset, const double *scale, double *sums)
{
  for (SalvoIndex j = 0; j < A->n; j++) sums[j] = 0;
  for (SalvoIndex i = 0; i < A->n; i++) {
    double total = 0, count = 0;

    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      if (!isfinite(cost[e])) continue;
      total += scale[A->column[e]] + (offset ? offset[e] : 0);
      count++;
    }
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      if (isfinite(cost[e])) sums[A->column[e]] += scale[A->column[e]] + (offset ? offset[e] : 0) - total / count;
    }
  }
}

/* An entry's cost is -log2 |a|, and infinite if it is absent. exponent gets the base 2 logarithm of each column's scale. */
PetscErrorCode SalvoBalanceColumns(const SalvoPattern *A, const double *cost, double *exponent)
{
  const SalvoIndex n = A->n;
  double          *count, *residual, *direction, *image, before = 1;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(n, &count, n, &residual, n, &direction, n, &image));
  PetscCall(PetscArrayzero(exponent, n));
  for (SalvoIndex e = 0; e < A->start[n]; e++) count[A->column[e]] += isfinite(cost[e]) ? 1 : 0;
  for (SalvoIndex j = 0; j < n; j++) count[j] = PetscMax(count[j], 1);
  SumDeviations(A, cost, cost, exponent, residual);
  for (int step = 0; step < MOST_STEPS; step++) {
    double square = 0, curvature = 0;

    for (SalvoIndex j = 0; j < n; j++) square += residual[j] * residual[j] / count[j];
    if (square <= ENOUGH * n) break;
    for (SalvoIndex j = 0; j < n; j++) direction[j] = residual[j] / count[j] + square / before * direction[j];
    SumDeviations(A, cost, NULL, direction, image);
    for (SalvoIndex j = 0; j < n; j++) curvature += direction[j] * image[j];
    for (SalvoIndex j = 0; j < n; j++) {
      exponent[j] += square / curvature * direction[j];
      residual[j] -= square / curvature * image[j];
    }
    before = square;
  }
  PetscCall(PetscFree4(count, residual, direction, image));
  PetscFunctionReturn(PETSC_SUCCESS);
}
