/* Maximum-product matching by shortest augmenting paths. An entry costs -log2 |a|; the dual variables are the scaling. */
#include <math.h>
#include <salvo/private/order.h>

/* Far past any scale that can be applied, and safe to add to another. */
#define MAX_EXPONENT (1 << 20)

/* Two rows may swap columns outright if each entry costs at most this much more than it should, which is how far below 1 the scaling
   leaves it. That finds the pairs of a saddle point at once, where exact searches take each other's columns and go ever further. */
#define SLACK 1.5

typedef struct {
  double     distance;
  SalvoIndex column;
} Reach;

typedef enum {
  UNSEEN,
  QUEUED,
  SETTLED,
  DEAD /* reached by a search that failed, so no augmenting path will ever pass through it */
} ColumnState;

typedef struct {
  const SalvoPattern *pattern;
  int                 threads;
  double             *cost;                 /* [entries] infinite for a zero */
  double             *rowDual, *columnDual; /* cost - rowDual - columnDual >= 0, and 0 on the matching */
  SalvoIndex         *columnOf, *rowOf;     /* the matching, both ways */
  double             *distance;             /* by column, in the current search */
  SalvoIndex         *via;                  /* by column: the row it was reached from */
  char               *state;                /* by column */
  SalvoIndex         *touched, touchedCount;
  Reach              *heap; /* [entries] stale items stay until they surface */
  SalvoIndex          heapSize;
} Search;

static void HeapPush(Search *s, Reach item)
{
  SalvoIndex k = s->heapSize++;

  for (; k > 0 && s->heap[(k - 1) / 2].distance > item.distance; k = (k - 1) / 2) s->heap[k] = s->heap[(k - 1) / 2];
  s->heap[k] = item;
}

static Reach HeapPop(Search *s)
{
  const Reach top = s->heap[0], last = s->heap[--s->heapSize];
  SalvoIndex  k = 0;

  for (SalvoIndex child = 1; child < s->heapSize; k = child, child = 2 * k + 1) {
    if (child + 1 < s->heapSize && s->heap[child + 1].distance < s->heap[child].distance) child++;
    if (s->heap[child].distance >= last.distance) break;
    s->heap[k] = s->heap[child];
  }
  s->heap[k] = last;
  return top;
}

static double ReducedCost(const Search *s, SalvoIndex row, SalvoIndex e)
{
  return (s->cost[e] - s->rowDual[row]) - s->columnDual[s->pattern->column[e]];
}

/* Scales the rows as if the columns had these exponents, and then the columns to suit. */
static void InitializeDuals(Search *s, const double *guess)
{
  const SalvoPattern *A = s->pattern;

#pragma omp parallel for num_threads(s->threads)
  for (SalvoIndex i = 0; i < A->n; i++) {
    double least = INFINITY;

    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) least = PetscMin(least, s->cost[e] - guess[A->column[e]]);
    s->rowDual[i] = isfinite(least) ? least : 0;
    s->columnDual[i] = INFINITY;
  }
  for (SalvoIndex i = 0; i < A->n; i++) {
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
      s->columnDual[A->column[e]] = PetscMin(s->columnDual[A->column[e]], s->cost[e] - s->rowDual[i]);
    }
  }
  for (SalvoIndex j = 0; j < A->n; j++) {
    if (!isfinite(s->columnDual[j])) s->columnDual[j] = 0;
  }
}

/* Row i and its column are free. Chance decides among equal partners, since pairs that all point one way let rounding errors add up. */
static void SwapWithPartner(Search *s, SalvoIndex i)
{
  const SalvoPattern *A = s->pattern;
  Reach               best = {INFINITY, -1};

  for (SalvoIndex e = A->start[i]; e < A->start[i + 1]; e++) {
    const SalvoIndex j = A->column[e], mirror = s->columnOf[j] == j && ReducedCost(s, i, e) <= SLACK ? SalvoPatternFind(A, j, i) : -1;

    if (mirror < 0 || ReducedCost(s, j, mirror) > SLACK) continue;

    const double cost = ReducedCost(s, i, e) + ReducedCost(s, j, mirror) + 0x1p-80 * (double)SalvoScramble(e);

    if (cost < best.distance) best = (Reach){cost, j};
  }
  if (best.column < 0) return;
  s->columnOf[i] = s->rowOf[i] = best.column;
  s->columnOf[best.column] = s->rowOf[best.column] = i;
}

/* Takes the entries that cost nothing, diagonal ones first, and in between the swaps. */
static void MatchGreedily(Search *s)
{
  const SalvoPattern *A = s->pattern;

#pragma omp parallel for num_threads(s->threads)
  for (SalvoIndex i = 0; i < A->n; i++) {
    const SalvoIndex e = SalvoPatternFind(A, i, i);

    s->columnOf[i] = s->rowOf[i] = e >= 0 && ReducedCost(s, i, e) <= 0 ? i : -1;
  }
  for (SalvoIndex i = 0; i < A->n; i++) {
    if (s->columnOf[i] < 0) SwapWithPartner(s, i);
  }
  for (SalvoIndex i = 0; i < A->n; i++) {
    for (SalvoIndex e = A->start[i]; e < A->start[i + 1] && s->columnOf[i] < 0; e++) {
      if (s->rowOf[A->column[e]] >= 0 || ReducedCost(s, i, e) > 0) continue;
      s->columnOf[i] = A->column[e];
      s->rowOf[A->column[e]] = i;
    }
  }
}

/* Extends the paths that reach row; best is the nearest free column so far. */
static void ScanRow(Search *s, SalvoIndex row, double distance, Reach *best)
{
  for (SalvoIndex e = s->pattern->start[row]; e < s->pattern->start[row + 1]; e++) {
    const Reach      reach = {distance + PetscMax(ReducedCost(s, row, e), 0), s->pattern->column[e]};
    const SalvoIndex j = reach.column;

    if (reach.distance >= best->distance || s->state[j] >= SETTLED || (s->state[j] == QUEUED && reach.distance >= s->distance[j])) continue;
    if (s->state[j] == UNSEEN) s->touched[s->touchedCount++] = j;
    s->state[j] = QUEUED;
    s->distance[j] = reach.distance;
    s->via[j] = row;
    if (s->rowOf[j] < 0) *best = reach;
    else HeapPush(s, reach);
  }
}

static void Augment(Search *s, SalvoIndex root)
{
  Reach best = {INFINITY, -1};

  s->heapSize = s->touchedCount = 0;
  ScanRow(s, root, 0, &best);
  while (s->heapSize && s->heap[0].distance < best.distance) {
    const Reach next = HeapPop(s);

    if (s->state[next.column] == SETTLED) continue;
    s->state[next.column] = SETTLED;
    ScanRow(s, s->rowOf[next.column], next.distance, &best);
  }
  for (SalvoIndex t = 0; t < s->touchedCount; t++) {
    const SalvoIndex j = s->touched[t];

    if (best.column >= 0 && s->state[j] == SETTLED) {
      s->columnDual[j] -= best.distance - s->distance[j];
      s->rowDual[s->rowOf[j]] += best.distance - s->distance[j];
    }
    s->state[j] = best.column >= 0 ? UNSEEN : DEAD;
  }
  if (best.column >= 0) s->rowDual[root] += best.distance;
  for (SalvoIndex j = best.column; j >= 0;) {
    const SalvoIndex row = s->via[j], freed = s->columnOf[row];

    s->columnOf[row] = j;
    s->rowOf[j] = row;
    j = freed;
  }
}

static SalvoIndex RoundExponent(double dual)
{
  return (SalvoIndex)lround(PetscMax(-MAX_EXPONENT, PetscMin(dual, MAX_EXPONENT)));
}

/* Entries that are zero or not finite count as absent. Many scalings suit one matching. This finds one near the matrix's own units, or if
   balance, one that does not depend on them. */
PetscErrorCode SalvoMatchingCreate(const SalvoPattern *pattern, const SalvoScalar *values, PetscBool balance, SalvoMatching *matching)
{
  const SalvoIndex n = pattern->n, entries = pattern->start[n];
  Search           s = {.pattern = pattern, .threads = SalvoThreadsFor(entries)};

  PetscFunctionBegin;
  *matching = (SalvoMatching){.n = n, .unmatchedRow = -1};
  PetscCall(PetscMalloc3(n, &matching->column, n, &matching->rowExponent, n, &matching->columnExponent));
  PetscCall(SalvoMallocDense(entries + 3 * (size_t)n, &s.cost));
  PetscCall(PetscMalloc1(entries, &s.heap));
  PetscCall(PetscMalloc4(n, &s.rowOf, n, &s.via, n, &s.touched, n, &s.state));
  PetscCall(PetscArrayzero(s.state, n));
  s.rowDual = s.cost + entries;
  s.columnDual = s.rowDual + n;
  s.distance = s.columnDual + n;
  s.columnOf = matching->column;
#pragma omp parallel for num_threads(s.threads)
  for (SalvoIndex e = 0; e < entries; e++) s.cost[e] = isfinite(SalvoAbs(values[e])) ? -log2(SalvoAbs(values[e])) : INFINITY;
  PetscCall(balance ? SalvoBalanceColumns(pattern, s.cost, s.distance) : PetscArrayzero(s.distance, n));
  InitializeDuals(&s, s.distance);
  MatchGreedily(&s);
  for (SalvoIndex i = 0; i < n; i++) {
    if (s.columnOf[i] < 0) Augment(&s, i);
    if (s.columnOf[i] < 0 && matching->unmatchedRow < 0) matching->unmatchedRow = i;
  }
#pragma omp parallel for num_threads(s.threads)
  for (SalvoIndex i = 0; i < n; i++) {
    matching->rowExponent[i] = RoundExponent(s.rowDual[i]);
    matching->columnExponent[i] = RoundExponent(s.columnDual[i]);
  }
  PetscCall(PetscFree(s.cost));
  PetscCall(PetscFree(s.heap));
  PetscCall(PetscFree4(s.rowOf, s.via, s.touched, s.state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoMatchingDestroy(SalvoMatching *matching)
{
  PetscFunctionBegin;
  PetscCall(PetscFree3(matching->column, matching->rowExponent, matching->columnExponent));
  PetscFunctionReturn(PETSC_SUCCESS);
}
