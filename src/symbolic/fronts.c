/* The rows of each front, their cutting into strips, and the maps from a front to its children. */
#include <salvo/private/symbolic.h>

/* Up to this size a front is worked on by single warps, which waste less on padding; past it, sharing operands among four pays. */
#define NARROW_FRONT 160

/* Node by node, walks from each earlier neighbour's front up to the node's own. The fronts passed have the node in their border,
   which therefore comes out ascending. Counts, and also stores once plan->borders exists. */
static PetscErrorCode WalkBorders(const SalvoPattern *graph, const SalvoFrontTree *tree, const SalvoIndex *sequence, SalvoPlan *plan)
{
  const SalvoIndex *start = plan->order.start;
  SalvoIndex       *visitor;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(tree->count, &visitor));
  for (SalvoIndex f = 0; f < tree->count; f++) plan->fronts[f].borderRows = 0;
  for (SalvoIndex k = 0; k < graph->n; k++) {
    const SalvoIndex v = sequence[k];

    for (SalvoIndex e = graph->start[v]; e < graph->start[v + 1]; e++) {
      for (SalvoIndex f = tree->frontOf[graph->column[e]]; f < tree->frontOf[v] && visitor[f] != k + 1; f = tree->parent[f]) {
        SalvoFront *front = &plan->fronts[f];

        visitor[f] = k + 1;
        for (SalvoIndex position = start[k]; position < start[k + 1]; position++, front->borderRows++) {
          if (plan->borders) plan->borders[front->border + front->borderRows] = position;
        }
      }
    }
  }
  PetscCall(PetscFree(visitor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Inside a front, nodes keep the order given, which a pivot search may have chosen for stability. */
PetscErrorCode SalvoPlanFronts(const SalvoPattern *graph, const SalvoOrder *order, const SalvoFrontTree *tree, SalvoPlan *plan)
{
  SalvoIndex *sequence, *start;
  SalvoOffset borders = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(order->nodes, &sequence, tree->count + 1, &start));
  for (SalvoIndex v = 0; v < order->nodes; v++) start[tree->frontOf[v] + 1]++;
  SalvoCountsToStarts(tree->count, start);
  for (SalvoIndex v = 0; v < order->nodes; v++) sequence[start[tree->frontOf[v] + 1]++] = v;
  PetscCall(SalvoOrderPermute(order, sequence, &plan->order));

  plan->frontCount = tree->count;
  PetscCall(PetscCalloc1(tree->count, &plan->fronts));
  PetscCall(WalkBorders(graph, tree, sequence, plan));
  for (SalvoIndex f = 0; f < tree->count; f++) {
    SalvoFront *front = &plan->fronts[f];

    front->parent = tree->parent[f];
    front->first = plan->order.start[start[f]];
    front->pivots = plan->order.start[start[f + 1]] - front->first;
    front->border = (SalvoIndex)borders;
    borders += front->borderRows;
  }
  PetscCall(SalvoIndexCast(borders, &plan->borderCount));
  PetscCall(PetscMalloc1(borders, &plan->borders));
  PetscCall(WalkBorders(graph, tree, sequence, plan));
  PetscCall(PetscFree2(sequence, start));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* node walks the order; a strip ends one row early rather than split a 2x2 pivot. */
static void CutFront(SalvoPlan *plan, SalvoFront *front, SalvoIndex *node)
{
  const SalvoIndex *start = plan->order.start, rows = front->pivots + front->borderRows;

  front->strip = plan->stripCount;
  for (SalvoIndex first = 0, end; first < rows; first = end) {
    end = PetscMin(first + front->tile, first < front->pivots ? front->pivots : rows);
    if (first < front->pivots) {
      while (*node < plan->order.nodes && start[*node + 1] <= front->first + end) ++*node;
      end = start[*node] - front->first;
      front->pivotStrips++;
    }
    plan->strips[plan->stripCount++] = (SalvoStrip){.first = first, .rows = end - first};
  }
  front->strips = plan->stripCount - front->strip;
}

/* A front is narrow only if its whole subtree is, so that the narrow ones can all run first. */
PetscErrorCode SalvoPlanStrips(SalvoPlan *plan)
{
  const SalvoOffset most = ((SalvoOffset)plan->order.n + plan->borderCount) / (SALVO_NARROW_TILE - 1) + 2 * (SalvoOffset)plan->frontCount;
  SalvoOffset       slots = 2 * (SalvoOffset)plan->order.n;
  SalvoIndex        node = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(most, &plan->strips));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    SalvoFront *front = &plan->fronts[f];

    if (!front->tile) front->tile = front->pivots + front->borderRows > NARROW_FRONT ? SALVO_WIDE_TILE : SALVO_NARROW_TILE;
    if (front->tile == SALVO_WIDE_TILE && front->parent >= 0) plan->fronts[front->parent].tile = SALVO_WIDE_TILE;
    CutFront(plan, front, &node);
    front->slot = (SalvoIndex)slots;
    slots += front->borderRows;
  }
  PetscCall(SalvoIndexCast(slots + plan->order.n, &plan->slots)); /* b follows them */
  plan->slots -= plan->order.n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void MapChild(const SalvoPlan *plan, const SalvoFront *front, const SalvoFront *child, SalvoIndex *map)
{
  const SalvoIndex *border = plan->borders + child->border;

  for (SalvoIndex row = 0, k = 0; row < front->pivots + front->borderRows; row++) {
    map[row] = k < child->borderRows && border[k] == SalvoFrontPosition(front, plan->borders, row) ? child->slot + k++ : -1;
  }
}

PetscErrorCode SalvoPlanMaps(SalvoPlan *plan)
{
  SalvoFront *fronts = plan->fronts;

  PetscFunctionBegin;
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    if (fronts[f].parent >= 0) fronts[fronts[f].parent].children++;
    fronts[f].child = plan->childCount;
    fronts[f].map = plan->mapCount;
    plan->childCount += fronts[f].children;
    plan->mapCount += (SalvoOffset)fronts[f].children * (fronts[f].pivots + fronts[f].borderRows);
    fronts[f].children = 0;
  }
  PetscCall(PetscMalloc1(plan->childCount, &plan->children));
  PetscCall(PetscMalloc1(plan->mapCount, &plan->maps));
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    const SalvoFront *child = &fronts[f];
    const SalvoIndex  side = child->strips - child->pivotStrips;
    SalvoFront       *front;

    if (child->parent < 0) continue;
    front = &fronts[child->parent];
    MapChild(plan, front, child, plan->maps + front->map + (SalvoOffset)front->children * (front->pivots + front->borderRows));
    plan->children[front->child + front->children++] = (SalvoChild){child->block, f, child->borderRows, child->slot};
    front->childTiles += plan->symmetric ? side * (side + 1) / 2 : side * side;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
