/* Turns a matching into pivots: which row goes with which column, and which symmetric pivots form 2x2 pairs. */
#include <math.h>
#include <salvo/private/order.h>

/* Below this fraction of its row, a diagonal entry is worth the cost of a matching. Stiffness matrices that mix
   rotations with displacements come down to about 1e-3 and need none. */
#define WEAK_IN_ROW 1e-4

/* After scaling, entries are at most about 1. A diagonal entry this large is a good pivot without a partner. */
#define STANDS_ALONE 0.05

/* And an entry this large ties a pair about as well as the matching's. */
#define GOOD_TIE 0.1

/* Entry e has the value stored[source[e]], or none where that index is negative. Without source it has stored[e]. */
PetscBool SalvoDiagonalIsWeak(const SalvoPattern *pattern, const SalvoScalar *stored, const SalvoIndex *source, const SalvoOrder *order)
{
  bool weak = false;

#pragma omp parallel for num_threads(SalvoThreadsFor(pattern->start[pattern->n])) reduction(|| : weak)
  for (SalvoIndex k = 0; k < order->n; k++) {
    const SalvoIndex i = order->row[k];
    SalvoReal        diagonal = -1, largest = 0;

    for (SalvoIndex e = pattern->start[i]; !weak && e < pattern->start[i + 1]; e++) {
      const SalvoReal size = !source ? SalvoAbs(stored[e]) : source[e] < 0 ? 0 : SalvoAbs(stored[source[e]]);

      if (pattern->column[e] == order->column[k]) diagonal = size;
      largest = size > largest ? size : largest;
    }
    weak = weak || diagonal < WEAK_IN_ROW * largest;
  }
  return weak;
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

/* A constraint has no diagonal. The matching may pair some with variables that tie them in a cycle, and together those pairs can be
   singular. That cannot happen among constraints that each take a variable which no later constraint has. */
typedef struct {
  const SalvoPattern *A;
  const SalvoScalar  *values;
  const SalvoIndex   *exponent;
  const SalvoReal    *strength;
  SalvoIndex         *partner;
  SalvoIndex         *open;  /* [n] of a variable: its constraints that have yet to take one; of a constraint: 1 until it has */
  SalvoIndex         *ready; /* [2n] variables with one open constraint: from the front those paired with it, then the others */
  SalvoIndex          paired, others;
} Peeling;

static void OfferVariable(Peeling *p, SalvoIndex v)
{
  if (p->open[v] != 1 || p->strength[v] < STANDS_ALONE) return;
  if (p->strength[p->partner[v]] == 0 && p->open[p->partner[v]]) p->ready[p->paired++] = v;
  else if (p->partner[v] == v) p->ready[p->A->n + p->others++] = v;
}

static void TakeVariable(Peeling *p, SalvoIndex v)
{
  const SalvoPattern *A = p->A;
  SalvoIndex          e = A->start[v];

  if (!p->open[v]) return;
  while (p->strength[A->column[e]] != 0 || !p->open[A->column[e]]) e++;

  const SalvoIndex c = A->column[e], before = p->partner[c];

  if (before != v && (p->strength[before] < STANDS_ALONE || ldexp(SalvoAbs(p->values[e]), p->exponent[v] + p->exponent[c]) < GOOD_TIE))
    return;
  p->partner[before] = before;
  p->partner[c] = v;
  p->partner[v] = c;
  p->open[c] = 0;
  for (e = A->start[c]; e < A->start[c + 1]; e++) {
    if (p->strength[A->column[e]] == 0) continue;
    p->open[A->column[e]]--;
    OfferVariable(p, A->column[e]);
  }
}

/* Keeps the matching's pairs wherever they will do. */
static void BreakCycles(Peeling *p)
{
  const SalvoPattern *A = p->A;

  for (SalvoIndex c = 0; c < A->n; c++) {
    if (p->strength[c] != 0) continue;
    p->open[c] = 1;
    for (SalvoIndex e = A->start[c]; e < A->start[c + 1]; e++) p->open[A->column[e]] += p->strength[A->column[e]] != 0;
  }
  for (SalvoIndex v = 0; v < A->n; v++) OfferVariable(p, v);
  for (SalvoIndex next = 0; p->paired || next < p->others;) TakeVariable(p, p->paired ? p->ready[--p->paired] : p->ready[A->n + next++]);
}

/* Also makes the scaling symmetric. The stronger pivot of a pair comes first: in a saddle point it can then be taken on its own,
   and gives its partner a diagonal. The pairs that are known to be free of cycles need no more than that. */
PetscErrorCode SalvoOrderFromSymmetricMatching(const SalvoPattern *pattern, const SalvoScalar *values, SalvoMatching *matching,
                                               SalvoOrder *order)
{
  const SalvoIndex n = matching->n, unvisited = -1;
  SalvoIndex      *partner, position = 0;
  SalvoReal       *strength;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(4 * (size_t)n, &partner));
  PetscCall(SalvoMallocDense(n, &strength));

  SalvoIndex *const open = partner + n, *const scratch = open + n;

#pragma omp parallel for num_threads(SalvoThreadsFor(pattern->start[n]))
  for (SalvoIndex i = 0; i < n; i++) {
    const SalvoIndex e = SalvoPatternFind(pattern, i, i), exponent = (matching->rowExponent[i] + matching->columnExponent[i]) / 2;

    matching->rowExponent[i] = matching->columnExponent[i] = exponent;
    strength[i] = e < 0 ? 0 : ldexp(SalvoAbs(values[e]), 2 * exponent);
    partner[i] = unvisited;
    open[i] = 0;
  }
  for (SalvoIndex first = 0; first < n; first++) {
    SalvoIndex length = 0;

    for (SalvoIndex i = first; i >= 0 && partner[i] == unvisited; i = matching->column[i]) partner[i] = scratch[length++] = i;
    PairAlongCycle(scratch, length, strength, partner);
  }
  BreakCycles(&(Peeling){pattern, values, matching->rowExponent, strength, partner, open, scratch, 0, 0});
  PetscCall(SalvoOrderCreate(n, order));
  PetscCall(PetscMalloc1(n, &order->loose));
  order->nodes = 0;
  for (SalvoIndex i = 0; i < n; i++) {
    const SalvoIndex j = partner[i], stronger = strength[j] > strength[i] ? j : i;

    if (j < i) continue;
    order->row[position++] = stronger;
    if (j != i) order->row[position++] = i + j - stronger;
    order->loose[order->nodes] = j != i && strength[i + j - stronger] == 0 && !open[i + j - stronger];
    order->start[++order->nodes] = position;
  }
  PetscCall(PetscArraycpy(order->column, order->row, n));
  PetscCall(PetscFree(partner));
  PetscCall(PetscFree(strength));
  PetscFunctionReturn(PETSC_SUCCESS);
}
