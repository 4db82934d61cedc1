/* What each front assembles: its rows, the maps to its children's, and the entries of A by tile. A front is done in one go while its data
   are in the cache, by the thread that finished its last child. */
#include <omp.h>
#include "desk.h"

/* Up to this size a front is worked on by single warps, which waste less on padding; past it, sharing operands among four pays. */
#define NARROW_FRONT 160

#define TURNS 16 /* in which a thread takes its share of the leaves */

#define CACHED_ENTRIES (1 << 16) /* a front with more is listed a strip at a time */

static inline void Insert(const Desk *desk, SalvoIndex position)
{
  const uint64_t before = desk->set[0][position >> SHIFT];

  for (int tier = 0; tier < TIERS && (!tier || !before); tier++, position >>= SHIFT)
    desk->set[tier][position >> SHIFT] |= (uint64_t)1 << (position & MASK);
}

/* Empties a word of a tier, and runs over the words below, or the positions, that it held. */
#define DRAIN(tier, word, item)                                                                                                            \
  for (uint64_t bits##tier = desk->set[tier][word], item = desk->set[tier][word] = 0;                                                      \
       bits##tier && (item = (word) << SHIFT | __builtin_ctzll(bits##tier), true); bits##tier &= bits##tier - 1)

/* The set holds the pivots too, which come out first. Returns the number of rows. */
static SalvoIndex ListRows(const Desk *desk, const SalvoFront *front)
{
  const SalvoPlan *plan = desk->p->plan;
  const SalvoIndex pivots = front->pivots;
  SalvoIndex      *border = plan->borders + front->border, rows = 0;

  for (SalvoIndex top = front->first >> TIERS * SHIFT; top <= plan->order.n >> TIERS * SHIFT; top++) {
    DRAIN(2, top, middle) DRAIN(1, middle, low) DRAIN(0, low, position)
    {
      if (rows >= pivots) border[rows - pivots] = (SalvoIndex)position;
      desk->rowOf[position] = rows++;
    }
  }
  return rows;
}

static void InsertPairs(const Desk *desk, SalvoIndex pairs)
{
  for (const Pair *pair = SalvoOwnPairs(desk), *end = pair + pairs; pair < end; pair++) Insert(desk, pair->later);
}

/* The set has the rows of A's entries. A front is narrow only if its whole subtree is, so that the narrow ones can all run first. */
static void FindRows(const Desk *desk, SalvoFront *front)
{
  const SalvoPlan *plan = desk->p->plan;
  const SalvoIndex bound = front->borderRows;

  front->tile = SALVO_NARROW_TILE;
  for (SalvoIndex k = 0; k < front->pivots; k++) Insert(desk, front->first + k);
  for (SalvoIndex c = 0; c < front->children; c++) {
    const SalvoFront *child = &plan->fronts[plan->children[front->child + c].front];
    const SalvoIndex *border = plan->borders + child->border, side = child->strips - child->pivotStrips;

    for (const SalvoIndex *end = border + child->borderRows; border < end; border++) Insert(desk, *border);
    plan->children[front->child + c].borderRows = child->borderRows;
    front->childTiles += plan->symmetric ? side * (side + 1) / 2 : side * side;
    front->tile = PetscMax(front->tile, child->tile);
  }
  front->borderRows = ListRows(desk, front) - front->pivots;
  for (SalvoIndex k = front->borderRows; k < bound; k++) plan->borders[front->border + k] = -1;
  if (front->pivots + front->borderRows > NARROW_FRONT) front->tile = SALVO_WIDE_TILE;
}

static void MapChildren(const Desk *desk, const SalvoFront *front, SalvoIndex bound)
{
  const SalvoPlan *plan = desk->p->plan;
  SalvoIndex      *map = plan->maps + front->map;

  if (front->children) memset(map, -1, sizeof(*map) * front->children * (front->pivots + bound));
  for (SalvoIndex c = 0; c < front->children; c++, map += front->pivots + front->borderRows) {
    const SalvoChild  child = plan->children[front->child + c];
    const SalvoIndex *border = plan->borders + plan->fronts[child.front].border;

    for (SalvoIndex k = 0; k < child.borderRows; k++) map[desk->rowOf[border[k]]] = child.slot + k;
  }
}

static void CountStrips(const Desk *desk, SalvoFront *front)
{
  for (SalvoIndex first = 0, end; first < front->pivots + front->borderRows; first = end) {
    const SalvoIndex cell = (front->strips++ << SHIFT) - first;

    end = SalvoStripEnd(desk->p, front, first);
    for (SalvoIndex row = first; row < end; row++) desk->cells[row] = cell + row;
    front->pivotStrips += first < front->pivots;
  }
}

static void LayOutRows(const Desk *desk, SalvoFront *front)
{
  const SalvoIndex bound = front->borderRows;

  FindRows(desk, front);
  MapChildren(desk, front, bound);
  CountStrips(desk, front);
}

static void AssembleWhole(const Desk *desk, SalvoIndex f)
{
  SalvoFront      *front = &desk->p->plan->fronts[f];
  const SalvoIndex pairs = SalvoListPairs(desk, front, 0, front->pivots);

  InsertPairs(desk, pairs);
  LayOutRows(desk, front);
  SalvoSortPairs(desk, f, pairs);
}

/* The entries are listed once more, if the front has a border to find. */
static void AssembleByStrips(const Desk *desk, SalvoIndex f)
{
  SalvoFront *front = &desk->p->plan->fronts[f];

  for (SalvoIndex k = 0; front->borderRows && k < front->pivots; k++) InsertPairs(desk, SalvoListPairs(desk, front, k, k + 1));
  LayOutRows(desk, front);
  SalvoSortByStrips(desk, f);
}

static bool IsListedWhole(const SalvoPlanner *p, SalvoIndex f)
{
  return p->entryStart[f + 1] - p->entryStart[f] <= CACHED_ENTRIES;
}

/* pending[f] is the number of children that are not yet done. */
static void Climb(const Desk *desk, SalvoIndex f, SalvoIndex *pending)
{
  do {
    if (IsListedWhole(desk->p, f)) AssembleWhole(desk, f);
    else AssembleByStrips(desk, f);
    f = desk->p->plan->fronts[f].parent;
  } while (f >= 0 && !__atomic_sub_fetch(&pending[f], 1, __ATOMIC_ACQ_REL));
}

/* A bound on the pairs that a front lists at once. A pivot has at most two for each row. */
static size_t MostPairs(const SalvoPlanner *p, SalvoIndex f, size_t rows)
{
  const size_t entries = p->entryStart[f + 1] - p->entryStart[f];

  return IsListedWhole(p, f) ? entries : PetscMin(entries, 2 * rows * SALVO_WIDE_TILE);
}

PetscErrorCode SalvoPlanAssembly(SalvoPlanner *p)
{
  const SalvoPlan *plan = p->plan;
  const size_t     n = plan->order.n, words[TIERS] = {(n >> SHIFT) + 1, (n >> 2 * SHIFT) + 1, (n >> 3 * SHIFT) + 1};
  const size_t     allWords = words[0] + words[1] + words[2] + 8; /* a cache line apart */
  const int        threads = p->threads;
  size_t           mostRows = 0, mostPairs = 1;
  SalvoIndex      *pending, *indices;
  uint64_t        *sets;
  Pair            *pairs;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->frontCount, &pending));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    const size_t rows = (size_t)plan->fronts[f].pivots + plan->fronts[f].borderRows;

    pending[f] = plan->fronts[f].children;
    mostRows = PetscMax(mostRows, rows);
    mostPairs = PetscMax(mostPairs, MostPairs(p, f, rows) + 1);
  }
  PetscCall(PetscMalloc3(threads * allWords, &sets, threads * (n + mostRows), &indices, threads * mostPairs, &pairs));
#pragma omp parallel num_threads(threads)
  {
    const int       t = omp_get_thread_num();
    uint64_t *const set = memset(sets + t * allWords, 0, allWords * sizeof(*sets));
    SalvoIndex     *own = indices + t * (n + mostRows);
    const Desk      desk = {p, {set, set + words[0], set + words[0] + words[1]}, own, own + n, pairs, mostPairs};

#pragma omp for schedule(dynamic, PetscMax(plan->frontCount / (TURNS * threads), 1))
    for (SalvoIndex f = 0; f < plan->frontCount; f++) {
      if (!plan->fronts[f].children) Climb(&desk, f, pending);
    }
  }
  PetscCall(PetscFree3(sets, indices, pairs));
  PetscCall(PetscFree(pending));
  PetscFunctionReturn(PETSC_SUCCESS);
}
