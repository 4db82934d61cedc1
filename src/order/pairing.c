/* Turns a matching into pivots: which row goes with which column, and which symmetric pivots form 2x2 pairs. */
#include <math.h>
#include <salvo/private/order.h>

/* Below this fraction of its row, a diagonal entry is worth the cost of a matching. Stiffness matrices that mix
   rotations with displacements come down to about 1e-3 and need none. */
#define WEAK_IN_ROW 1e-4

/* After scaling, entries are at most about 1. A diagonal entry this large is a good pivot without a partner. */
#define STANDS_ALONE 0.05

PetscBool SalvoDiagonalIsWeak(const SalvoPattern *pattern, const SalvoScalar *values, const SalvoOrder *order)
{
  for (SalvoIndex k = 0; k < order->n; k++) {
    const SalvoIndex i = order->row[k], diagonal = SalvoPatternFind(pattern, i, order->column[k]);

    if (diagonal < 0) return PETSC_TRUE;
    for (SalvoIndex e = pattern->start[i]; e < pattern->start[i + 1]; e++) {
      if (fabs(values[diagonal]) < WEAK_IN_ROW * fabs(values[e])) return PETSC_TRUE;
    }
  }
  return PETSC_FALSE;
}

/* Puts the transversal on the diagonal. Unmatched rows take the unmatched columns, their own where it is free. */
PetscErrorCode SalvoOrderFromMatching(const SalvoMatching *matching, SalvoOrder *order)
{
  const SalvoIndex n = matching->n;

  PetscFunctionBegin;
  PetscCall(SalvoOrderCreate(n, order));
  for (SalvoIndex j = 0; j < n; j++) order->row[j] = -1;
  for (SalvoIndex i = 0; i < n; i++) {
    if (matching->column[i] >= 0) order->row[matching->column[i]] = i;
  }
  for (SalvoIndex i = 0; i < n; i++) {
    if (matching->column[i] < 0 && order->row[i] < 0) order->row[i] = i;
  }
  for (SalvoIndex i = 0, j = 0; i < n; i++) {
    if (matching->column[i] >= 0 || order->row[i] == i) continue;
    while (order->row[j] >= 0) j++;
    order->row[j] = i;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pairs neighbours along one cycle of the matching, starting after its strongest diagonal, which an odd cycle leaves alone. */
static void PairAlongCycle(const SalvoIndex *cycle, SalvoIndex length, const SalvoReal *strength, SalvoIndex *partner)
{
  SalvoIndex strongest = 0;

  for (SalvoIndex k = 1; k < length; k++) {
    if (strength[cycle[k]] > strength[cycle[strongest]]) strongest = k;
  }
  for (SalvoIndex k = 1; k < length; k += 2) {
    const SalvoIndex i = cycle[(strongest + k) % length], j = cycle[(strongest + k + 1) % length];

    if (strength[i] >= STANDS_ALONE && strength[j] >= STANDS_ALONE) continue;
    partner[i] = j;
    partner[j] = i;
  }
}

/* Also makes the scaling symmetric. The stronger pivot of a pair comes first: in a saddle point it can then be taken on its own,
   and gives its partner a diagonal. */
PetscErrorCode SalvoOrderFromSymmetricMatching(const SalvoPattern *pattern, const SalvoScalar *values, SalvoMatching *matching,
                                               SalvoOrder *order)
{
  const SalvoIndex n = matching->n, unvisited = -1;
  SalvoIndex      *partner, *cycle, position = 0;
  SalvoReal       *strength;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(n, &partner, n, &cycle, n, &strength));
  for (SalvoIndex i = 0; i < n; i++) {
    const SalvoIndex e = SalvoPatternFind(pattern, i, i), exponent = (matching->rowExponent[i] + matching->columnExponent[i]) / 2;

    matching->rowExponent[i] = matching->columnExponent[i] = exponent;
    strength[i] = e < 0 ? 0 : ldexp(fabs(values[e]), 2 * exponent);
    partner[i] = unvisited;
  }
  for (SalvoIndex first = 0; first < n; first++) {
    SalvoIndex length = 0;

    for (SalvoIndex i = first; i >= 0 && partner[i] == unvisited; i = matching->column[i]) partner[i] = cycle[length++] = i;
    PairAlongCycle(cycle, length, strength, partner);
  }
  PetscCall(SalvoOrderCreate(n, order));
  order->nodes = 0;
  for (SalvoIndex i = 0; i < n; i++) {
    const SalvoIndex j = partner[i], stronger = strength[j] > strength[i] ? j : i;

    if (j < i) continue;
    order->row[position++] = stronger;
    if (j != i) order->row[position++] = i + j - stronger;
    order->start[++order->nodes] = position;
  }
  PetscCall(PetscArraycpy(order->column, order->row, n));
  PetscCall(PetscFree3(partner, cycle, strength));
  PetscFunctionReturn(PETSC_SUCCESS);
}
