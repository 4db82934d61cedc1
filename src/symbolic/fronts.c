/* The positions of the pivots, the room of each front in the plan's tables, and its strips. */
#include "planner.h"

/* The node that absorbed this one must have been placed. */
static inline void PlaceNode(const SalvoPlanner *p, SalvoIndex v)
{
  const SalvoOrder *order = p->order;
  SalvoPlan        *plan = p->plan;
  SalvoNode        *node = &p->nodes[v];

  if (!(p->flags[v] & SALVO_NODE_HEAD)) node->end += p->nodes[node->into].end;
  for (SalvoIndex first = order->start[v], k = order->start[v + 1] - 1, position = node->end - 1; k >= first; k--, position--) {
    plan->position[0][plan->order.row[position] = order->row[k]] = position;
    if (!p->mirrors.aligned) plan->position[1][plan->order.column[position] = order->column[k]] = position;
    if (p->paired) p->paired[position] = k > first;
  }
}

PetscErrorCode SalvoPlanPositions(SalvoPlanner *p)
{
  const SalvoIndex n = p->order->n, count = p->order->nodes;
  SalvoPlan       *plan = p->plan;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense((p->mirrors.aligned ? 1 : 2) * (size_t)n, &plan->order.row));
  plan->order.column = p->mirrors.aligned ? plan->order.row : plan->order.row + n;
  if (count < n) PetscCall(PetscMalloc1(n, &p->paired));
  for (SalvoIndex k = p->topCount - 1; k >= 0; k--) PlaceNode(p, p->tops[k]);
#pragma omp parallel for num_threads(p->threads)
  for (int chunk = 0; chunk < p->chunks; chunk++) {
    for (SalvoIndex begin = SalvoChunkStart(count, chunk, p->chunks), v = SalvoChunkStart(count, chunk + 1, p->chunks) - 1; v >= begin;
         v--) {
      if (!(p->flags[v] & SALVO_NODE_TOP)) PlaceNode(p, v);
    }
  }
  PetscCall(PetscFree(p->nodes));
  PetscCall(PetscFree2(p->flags, p->tops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A bound, for either size of tile that the front may get. */
static SalvoOffset MostTiles(const SalvoPlan *plan, const SalvoFront *front)
{
  const SalvoIndex  rows = SALVO_NARROW_TILE - 1;
  const SalvoOffset pivotStrips = (front->pivots + rows - 1) / rows;

  return pivotStrips * (pivotStrips + (front->borderRows + rows - 1) / rows) * SalvoPlanSides(plan);
}

/* By the bounds on the borders, which leave small gaps where siblings were joined or grouped, or a front meets one row of a pair. */
PetscErrorCode SalvoPlanTables(SalvoPlanner *p)
{
  SalvoPlan  *plan = p->plan;
  SalvoFront *fronts = plan->fronts;
  SalvoOffset borders = 0, tiles = 0;
  SalvoIndex  fitting;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->frontCount, &p->firstTile));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    SalvoFront *front = &fronts[f];

    if (front->parent >= 0) fronts[front->parent].children++;
    front->child = plan->childCount += front->children;
    front->map = plan->mapCount;
    front->border = (SalvoIndex)borders;
    front->slot = (SalvoIndex)(2 * (SalvoOffset)plan->order.n + borders);
    p->firstTile[f] = (SalvoIndex)tiles;
    plan->mapCount += (SalvoOffset)front->children * (front->pivots + front->borderRows);
    borders += front->borderRows;
    tiles += MostTiles(plan, front) + 1;
  }
  PetscCall(SalvoIndexCast(3 * (SalvoOffset)plan->order.n + borders, &fitting)); /* b follows the slots */
  PetscCall(SalvoIndexCast(tiles, &fitting));
  plan->borderCount = (SalvoIndex)borders;
  plan->slots = 2 * plan->order.n + plan->borderCount;
  PetscCall(SalvoMallocDense(plan->childCount, &plan->children));
  for (SalvoIndex f = plan->frontCount - 1; f >= 0; f--) {
    if (fronts[f].parent >= 0) plan->children[--fronts[fronts[f].parent].child] = (SalvoChild){.front = f, .slot = fronts[f].slot};
  }
  PetscCall(SalvoMallocDense(borders, &plan->borders));
  PetscCall(SalvoMallocDense(plan->mapCount, &plan->maps));
  PetscCall(SalvoMallocDense(plan->entryCount, &plan->sources));
  PetscCall(SalvoMallocDense(plan->entryCount, &plan->places));
  PetscCall(SalvoMallocDense(tiles, &p->tileStart));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoPlanStrips(SalvoPlanner *p)
{
  SalvoPlan *plan = p->plan;

  PetscFunctionBegin;
  for (SalvoFront *front = plan->fronts; front < plan->fronts + plan->frontCount; front++) {
    front->strip = plan->stripCount;
    plan->stripCount += front->strips;
  }
  PetscCall(SalvoMallocDense(plan->stripCount, &plan->strips));
#pragma omp parallel for num_threads(p->threads)
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    const SalvoFront *front = &plan->fronts[f];

    for (SalvoIndex s = 0, first = 0, end; s < front->strips; s++, first = end) {
      end = SalvoStripEnd(p, front, first);
      plan->strips[front->strip + s] = (SalvoStrip){.first = first, .rows = end - first};
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
