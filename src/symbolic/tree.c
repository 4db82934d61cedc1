/* The elimination tree of A + A^T, read straight from A. For now plan->position gives each row's and column's node. */
#include "planner.h"

/* A node's neighbours. A chunk's room fills with the later ones from its bottom, and with the earlier ones from its top. */
typedef struct {
  SalvoIndex *later, *earlier;
} Cursors;

static SalvoIndex Length(const SalvoPattern *A, SalvoIndex row)
{
  return A->start[row + 1] - A->start[row];
}

/* Returns the room that the chunk's lists need. */
static SalvoOffset NumberNodes(const SalvoPlanner *p, int chunk)
{
  const SalvoOrder *order = p->order;
  const SalvoIndex  begin = SalvoChunkStart(order->nodes, chunk, p->chunks), end = SalvoChunkStart(order->nodes, chunk + 1, p->chunks);
  SalvoOffset       room = 2 * (SalvoOffset)(end - begin);

  for (SalvoIndex v = begin; v < end; v++) {
    for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++) {
      p->plan->position[0][order->row[k]] = p->plan->position[1][order->column[k]] = v;
      room += Length(p->pattern, order->row[k]) + (p->mirrors.aligned ? 0 : Length(&p->mirrors.transpose, order->column[k]));
    }
  }
  return room;
}

/* Returns the number of entries that are not in earlier nodes. */
static inline SalvoIndex SplitRow(const SalvoPattern *A, SalvoIndex row, const SalvoIndex *nodeOf, SalvoIndex v, Cursors *c)
{
  const SalvoIndex *const before = c->earlier, *const end = A->column + A->start[row + 1];

  for (const SalvoIndex *column = A->column + A->start[row]; column < end; column++) {
    const SalvoIndex w = *c->later = c->earlier[-1] = nodeOf[*column];

    c->later += w > v;
    c->earlier -= w < v;
  }
  return Length(A, row) - (SalvoIndex)(before - c->earlier);
}

/* A node with the same row as the one before it, and next to it, adds no other edge that matters. */
static bool IsTwin(const SalvoPlanner *p, SalvoIndex v)
{
  const SalvoIndex *start = p->order->start, *row = p->order->row;

  return p->mirrors.aligned && start[v + 1] - start[v - 1] == 2 && SalvoRowsAreTwins(p->pattern, row[start[v - 1]], row[start[v]]);
}

/* Returns the number of entries that the node assembles. Neighbours may repeat. */
static inline SalvoIndex ListNeighbours(const SalvoPlanner *p, SalvoIndex v, Cursors *c)
{
  const SalvoOrder *order = p->order;
  const SalvoIndex *first = c->later;
  SalvoIndex        entries = 0;

  for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++)
    entries += SplitRow(p->pattern, order->row[k], p->plan->position[1], v, c);
  if (p->plan->symmetric) return (entries + (SalvoIndex)(c->later - first) + order->start[v + 1] - order->start[v]) / 2;
  if (!p->mirrors.aligned) {
    first = c->later;
    for (SalvoIndex k = order->start[v]; k < order->start[v + 1]; k++)
      SplitRow(&p->mirrors.transpose, order->column[k], p->plan->position[0], v, c);
  }
  return entries + (SalvoIndex)(c->later - first);
}

static inline void Adopt(const SalvoPlanner *p, SalvoIndex v, const SalvoIndex *earlier)
{
  SalvoNode *nodes = p->nodes;

  for (; *earlier >= 0; earlier++) {
    const SalvoIndex root = SalvoFindRoot(p->link, *earlier);

    if (root == v) continue;
    SalvoIndex *at = root > nodes[v].child ? &nodes[v].child : &nodes[nodes[v].child].sibling;

    nodes[root].parent = p->link[root] = v;
    nodes[root].sibling = *at;
    *at = root;
    if (nodes[v].top < 0) p->flags[root] = 0;
  }
}

/* Whether the node is a top, which then reserves the subtrees that it touches. Their roots replace its neighbours. */
static bool Defer(const SalvoPlanner *p, SalvoIndex begin, SalvoIndex *earlier)
{
  bool top = false;

  for (SalvoIndex *w = earlier; *w >= 0; w++) {
    if (*w >= begin) *w = SalvoFindRoot(p->link, *w);
    top |= *w < begin || p->flags[*w] & SALVO_NODE_RESERVED;
  }
  for (const SalvoIndex *w = earlier; top && *w >= 0; w++) {
    if (*w >= begin) p->flags[*w] |= SALVO_NODE_RESERVED;
  }
  return top;
}

/* For now a top's number is where its earlier neighbours are listed. In the end each link leads straight to a root. */
static void GrowChunk(const SalvoPlanner *p, int chunk)
{
  const SalvoOrder *order = p->order;
  const SalvoIndex  begin = SalvoChunkStart(order->nodes, chunk, p->chunks), end = SalvoChunkStart(order->nodes, chunk + 1, p->chunks);
  Cursors           c = {p->lists + p->listStart[chunk], p->lists + p->listStart[chunk + 1]};

  for (SalvoIndex v = begin; v < end; v++) {
    SalvoNode        *node = &p->nodes[v];
    SalvoIndex *const kept = c.earlier;

    *node = (SalvoNode){-1, -1, -1, order->start[v + 1] - order->start[v], .later = (SalvoIndex)(c.later - p->lists), .top = -1};
    SalvoPrefetchRows(p->pattern, order->row, order->start[v], p->plan->position[1], NULL);
    p->link[v] = v;
    *--c.earlier = -1;
    if (v > begin && IsTwin(p, v)) {
      *--c.earlier = v - 1;
      node->entries = node[-1].entries - SalvoPlanSides(p->plan);
    } else node->entries = ListNeighbours(p, v, &c);
    *c.later++ = -1;
    if (begin && Defer(p, begin, c.earlier)) {
      p->flags[v] = SALVO_NODE_TOP | SALVO_NODE_RESERVED;
      node->top = (SalvoIndex)(c.earlier - p->lists);
    } else {
      p->flags[v] = SALVO_NODE_ROOT;
      Adopt(p, v, c.earlier);
      c.earlier = kept;
    }
  }
  for (SalvoIndex v = end - 1; p->chunks > 1 && v >= begin; v--) p->link[v] = p->link[p->link[v]];
}

/* Leaves the roots in place of the earlier neighbours, without repeats in a row. */
static void Shorten(const SalvoPlanner *p, SalvoIndex *earlier)
{
  SalvoIndex *to = earlier;

  for (SalvoIndex last = -1; *earlier >= 0; earlier++) {
    *to = p->link[*earlier];
    to += *to != last;
    last = to[-1];
  }
  *to = -1;
}

/* If most nodes are tops, the later steps do better with a single chunk. */
static void GrowTops(SalvoPlanner *p)
{
  for (SalvoIndex v = SalvoChunkStart(p->order->nodes, 1, p->chunks); v < p->order->nodes; v++) {
    if (p->flags[v] & SALVO_NODE_TOP) p->tops[p->topCount++] = v;
  }
#pragma omp parallel for num_threads(p->threads)
  for (SalvoIndex k = 0; k < p->topCount; k++) Shorten(p, p->lists + p->nodes[p->tops[k]].top);
  for (SalvoIndex k = 0; k < p->topCount; k++) {
    Adopt(p, p->tops[k], p->lists + p->nodes[p->tops[k]].top);
    p->nodes[p->tops[k]].top = k;
  }
  if (p->topCount <= p->order->nodes / 2) return;
  for (SalvoIndex v = 0; v < p->order->nodes; v++) {
    p->flags[v] = p->nodes[v].parent < 0 ? SALVO_NODE_ROOT : 0;
    p->nodes[v].top = -1;
  }
  p->listStart[1] = p->listStart[p->chunks];
  p->chunks = 1;
  p->topCount = 0;
}

PetscErrorCode SalvoPlanTree(SalvoPlanner *p)
{
  SalvoPlan  *plan = p->plan;
  SalvoOffset room[SALVO_MOST_THREADS];

  PetscFunctionBegin;
  p->chunks = p->threads;
  PetscCall(SalvoMallocDense(p->order->n, &plan->position[0]));
  if (p->mirrors.aligned) plan->position[1] = plan->position[0];
  else PetscCall(SalvoMallocDense(p->order->n, &plan->position[1]));
#pragma omp parallel for num_threads(p->threads)
  for (int chunk = 0; chunk < p->chunks; chunk++) room[chunk] = NumberNodes(p, chunk);
  for (int chunk = 0; chunk < p->chunks; chunk++) PetscCall(SalvoIndexCast(p->listStart[chunk] + room[chunk], &p->listStart[chunk + 1]));
  PetscCall(SalvoMallocDense(p->listStart[p->chunks], &p->lists));
  PetscCall(SalvoMallocDense(p->order->nodes, &p->nodes));
  PetscCall(SalvoMallocDense(p->order->nodes, &p->link));
  PetscCall(PetscMalloc2(p->order->nodes, &p->flags, p->order->nodes, &p->tops));
#pragma omp parallel for num_threads(p->threads)
  for (int chunk = 0; chunk < p->chunks; chunk++) GrowChunk(p, chunk);
  GrowTops(p);
  PetscFunctionReturn(PETSC_SUCCESS);
}
