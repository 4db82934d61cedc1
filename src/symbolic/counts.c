/* The size of each column of the factors.

   Row w covers the subtree spanned by its earlier neighbours. In a postorder its weight is added at each of them, and taken off where two
   consecutive ones meet and at w itself, so that subtree sums count it once. The subtrees inside the chunks go first. For the tops, each
   of those then stands as one leaf, whose neighbours are the tops that it met. */
#include "planner.h"

typedef struct {
  const SalvoPlanner *p;
  SalvoIndex         *previous; /* [tops] a chunk's own record, or -1; NULL once the tops are walked */
  SalvoIndex         *met;      /* lists like p->lists */
  SalvoIndex          metCount;
  uint64_t            nonzeros, flops;
} Walk;

static inline bool IsDone(const Walk *walk, const SalvoNode *node)
{
  return !walk->previous && node->top < 0;
}

static inline SalvoIndex Descend(const Walk *walk, SalvoIndex v)
{
  for (SalvoNode *nodes = walk->p->nodes;; v = nodes[v].child) {
    __builtin_prefetch(walk->p->lists + nodes[v].later);
    walk->p->link[v] = nodes[v].previous = v;
    nodes[v].border = 0;
    if (nodes[v].child < 0 || IsDone(walk, &nodes[v])) return v;
  }
}

static inline void Visit(Walk *walk, SalvoIndex v)
{
  const SalvoPlanner *p = walk->p;
  SalvoNode          *nodes = p->nodes, *node = &nodes[v];
  SalvoIndex          added = 0;

  for (const SalvoIndex *w = (IsDone(walk, node) ? walk->met : p->lists) + node->later; *w >= 0; w++) {
    SalvoNode  *row = &nodes[*w];
    SalvoIndex *previous = walk->previous && row->top >= 0 ? &walk->previous[row->top] : &row->previous;

    added += row->pivots;
    if (*previous < 0) walk->met[walk->metCount++] = *w;
    else nodes[SalvoFindRoot(p->link, *previous)].border -= row->pivots;
    *previous = v;
  }
  node->border += added;
  if (IsDone(walk, node)) return;
  if (node->child >= 0 && nodes[node->child].border == node->border + node->pivots) p->flags[node->child] |= SALVO_NODE_HEIR;
  for (uint64_t below = node->border; below < (uint64_t)node->border + node->pivots; below++) {
    walk->nonzeros += 1 + SalvoPlanSides(p->plan) * below;
    walk->flops += p->plan->symmetric ? below * (below + 2) : below * (2 * below + 1);
  }
}

static void WalkTree(Walk *walk, SalvoIndex root)
{
  SalvoNode *nodes = walk->p->nodes;

  for (SalvoIndex v = Descend(walk, root);; v = nodes[v].sibling >= 0 ? Descend(walk, nodes[v].sibling) : nodes[v].parent) {
    Visit(walk, v);
    if (v == root) return;
    nodes[walk->p->link[v] = nodes[v].parent].border += nodes[v].border;
  }
}

static void WalkChunk(Walk *walk, int chunk)
{
  const SalvoPlanner *p = walk->p;
  const SalvoIndex    end = SalvoChunkStart(p->order->nodes, chunk + 1, p->chunks);

  for (SalvoIndex k = 0; k < p->topCount; k++) walk->previous[k] = -1;
  for (SalvoIndex v = SalvoChunkStart(p->order->nodes, chunk, p->chunks); v < end; v++) {
    const SalvoIndex first = walk->metCount;

    if (!(p->flags[v] & SALVO_NODE_ROOT)) continue;
    WalkTree(walk, v);
    for (SalvoIndex k = first; k < walk->metCount; k++) walk->previous[p->nodes[walk->met[k]].top] = -1;
    if (p->nodes[v].parent < 0) continue;
    p->nodes[v].later = first;
    walk->met[walk->metCount++] = -1;
  }
}

/* The sums are whole numbers, so that the chunks cannot change them. */
PetscErrorCode SalvoPlanCounts(SalvoPlanner *p)
{
  SalvoIndex *previous, *met;
  uint64_t    nonzeros = 0, flops = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2((size_t)p->chunks * p->topCount + 1, &previous, p->topCount ? p->listStart[p->chunks] : 0, &met));
#pragma omp parallel for num_threads(p->threads) reduction(+ : nonzeros, flops)
  for (int chunk = 0; chunk < p->chunks; chunk++) {
    Walk walk = {.p = p, .previous = previous + (size_t)chunk * p->topCount, .met = met, .metCount = p->listStart[chunk]};

    WalkChunk(&walk, chunk);
    nonzeros += walk.nonzeros;
    flops += walk.flops;
  }

  Walk walk = {.p = p, .met = met, .nonzeros = nonzeros, .flops = flops};

  for (SalvoIndex k = 0; k < p->topCount; k++) {
    if (p->nodes[p->tops[k]].parent < 0) WalkTree(&walk, p->tops[k]);
  }
  p->plan->nonzeros = (PetscLogDouble)walk.nonzeros;
  p->plan->flops = (PetscLogDouble)walk.flops;
  PetscCall(PetscFree2(previous, met));
  PetscCall(PetscFree(p->lists));
  PetscCall(PetscFree(p->link));
  PetscFunctionReturn(PETSC_SUCCESS);
}
