/* Finds the entries of A that a front assembles, and sorts them by tile. */
#include "desk.h"

#define MOST_SHARES 64 /* of one front; more than there are threads, since earlier strips hold more entries */

/* Those that lie in these pivots' rows and columns and in no earlier ones. The diagonal counts as below. */
SalvoIndex SalvoListPairs(const Desk *desk, const SalvoFront *front, SalvoIndex begin, SalvoIndex stop)
{
  const SalvoPlanner *p = desk->p;
  const SalvoPlan    *plan = p->plan;
  const SalvoPattern  A = *p->pattern, T = p->mirrors.transpose;
  const bool          aligned = p->mirrors.aligned;
  const SalvoIndex   *kept = p->kept, *mirror = aligned ? p->mirrors.source : NULL, *position = plan->position[1];
  Pair               *pair = SalvoOwnPairs(desk);

  for (SalvoIndex pivot = begin, k = front->first + begin; pivot < stop; pivot++, k++) {
    const SalvoIndex i = plan->order.row[k], j = plan->order.column[k];

    SalvoPrefetchRows(&A, plan->order.row, k, position, kept ? kept : mirror);
    for (SalvoIndex e = A.start[i], end = A.start[i + 1]; e < end; e++) {
      const SalvoIndex later = position[A.column[e]];

      *pair = (Pair){later, pivot, {kept ? kept[e] : mirror ? mirror[e] : -1, e}};
      pair += later >= k + !aligned;
    }
    for (SalvoIndex e = aligned ? 0 : T.start[j], end = aligned ? 0 : T.start[j + 1]; e < end; e++) {
      const SalvoIndex later = plan->position[0][T.column[e]];

      *pair = (Pair){later, pivot, {p->mirrors.source[e], -1}};
      pair += later >= k;
    }
  }
  return (SalvoIndex)(pair - SalvoOwnPairs(desk));
}

/* The pairs are those of the column strips from begin to stop - 1, whose entries start at entry. Turns the pairs into cells, readies the
   tiles' starts for PlaceEntries(), and returns where the entries end. */
static SalvoIndex CountEntries(const Desk *desk, SalvoIndex f, SalvoIndex begin, SalvoIndex stop, SalvoIndex pairs, SalvoIndex entry)
{
  const SalvoFront front = desk->p->plan->fronts[f];
  const int        sides = SalvoPlanSides(desk->p->plan);
  const SalvoIndex first = SalvoTileNumber(&front, 0, begin, sides), tiles = SalvoTileNumber(&front, 0, stop - begin, sides);
  SalvoIndex *restrict const start = desk->p->tileStart + desk->p->firstTile[f];

  if (!begin) start[0] = entry;
  memset(start + first + 1, 0, sizeof(*start) * tiles);
  for (Pair *pair = SalvoOwnPairs(desk), *end = pair + pairs; pair < end; pair++) {
    const SalvoIndex down = pair->later = desk->cells[desk->rowOf[pair->later]], across = pair->pivot = desk->cells[pair->pivot];
    SalvoIndex      *counts = start + 1 + SalvoTileNumber(&front, down >> SHIFT, across >> SHIFT, sides);

    counts[0] += pair->source[0] >= 0;
    if (sides == 2) counts[down >> SHIFT != across >> SHIFT] += (pair->source[1] >= 0) & (down != across);
  }

  const SalvoIndex entries = SalvoCountsToStarts(tiles, start + first);

  for (SalvoIndex t = 1; t <= tiles; t++) start[first + t] += entry;
  return entry + entries;
}

/* On side 1 a tile is transposed, but a diagonal tile is all on side 0. */
static void PlaceEntries(const Desk *desk, SalvoIndex f, SalvoIndex pairs)
{
  const SalvoPlan *plan = desk->p->plan;
  const SalvoFront front = plan->fronts[f];
  const int        sides = SalvoPlanSides(plan);
  SalvoIndex *restrict const start = desk->p->tileStart + desk->p->firstTile[f], *restrict const sources = plan->sources;
  SalvoPlace *restrict const places = plan->places;

  for (const Pair *pair = SalvoOwnPairs(desk), *end = pair + pairs; pair < end; pair++) {
    const SalvoIndex down = pair->later, across = pair->pivot;
    const uint8_t    i = down & MASK, j = across & MASK;
    const bool       diagonal = down >> SHIFT == across >> SHIFT;
    SalvoIndex      *next = start + 1 + SalvoTileNumber(&front, down >> SHIFT, across >> SHIFT, sides);

    if (pair->source[0] >= 0) {
      sources[*next] = pair->source[0];
      places[(*next)++] = (SalvoPlace){i, j};
    }
    if (sides == 2 && pair->source[1] >= 0 && down != across) {
      next += !diagonal;
      sources[*next] = pair->source[1];
      places[(*next)++] = (SalvoPlace){diagonal ? j : i, diagonal ? i : j};
    }
  }
}

/* The desk has all of the front's pairs. */
void SalvoSortPairs(const Desk *desk, SalvoIndex f, SalvoIndex pairs)
{
  CountEntries(desk, f, 0, desk->p->plan->fronts[f].pivotStrips, pairs, desk->p->entryStart[f]);
  PlaceEntries(desk, f, pairs);
}

/* Places the entries of one share of the column strips from entry on, or only counts them. Returns their end. Any thread may do this, with
   the rows on the owner's desk. */
static SalvoIndex SortShare(const Desk *desk, SalvoIndex f, int share, int shares, SalvoIndex entry, bool place)
{
  const SalvoFront *front = &desk->p->plan->fronts[f];
  const SalvoIndex  begin = SalvoChunkStart(front->pivotStrips, share, shares),
                    stop = SalvoChunkStart(front->pivotStrips, share + 1, shares);

  for (SalvoIndex strip = begin, first = SalvoLowerBound(desk->cells, front->pivots, begin << SHIFT), end; strip < stop;
       strip++, first = end) {
    end = SalvoStripEnd(desk->p, front, first);

    const SalvoIndex pairs = SalvoListPairs(desk, front, first, end);

    entry = CountEntries(desk, f, strip, strip + 1, pairs, entry);
    if (place) PlaceEntries(desk, f, pairs);
  }
  return entry;
}

/* A front with more than one thread's part of A is shared out. The last share needs no counting. */
void SalvoSortByStrips(const Desk *desk, SalvoIndex f)
{
  const SalvoPlanner *p = desk->p;
  const SalvoOffset   part = (SalvoOffset)(p->entryStart[f + 1] - p->entryStart[f]) * p->threads;
  const int           shares = PetscMin(MOST_SHARES, p->plan->fronts[f].pivotStrips);
  SalvoIndex          first[MOST_SHARES] = {p->entryStart[f]};

  if (part <= p->plan->entryCount) {
    SortShare(desk, f, 0, 1, first[0], true);
    return;
  }
#pragma omp taskloop shared(first) grainsize(1)
  for (int k = 1; k < shares; k++) first[k] = SortShare(desk, f, k - 1, shares, 0, false);
  for (int k = 1; k < shares; k++) first[k] += first[k - 1];
#pragma omp taskloop shared(first) grainsize(1)
  for (int k = 0; k < shares; k++) SortShare(desk, f, k, shares, first[k], true);
}
