/* Finds the diagonal blocks of a graph that repeat an earlier one, so that each pattern is ordered once. */
#include "dissection.h"

/* The end of the block that starts at first. Leaping from the farthest vertex so far crosses a connected graph in a few steps. */
static SalvoIndex BlockEnd(const SalvoPattern *graph, SalvoIndex first)
{
  SalvoIndex end = first + 1;

  for (SalvoIndex v = first; v < end && end < graph->n; v++) {
    for (SalvoIndex u = v, before = 0; end > before; u = end - 1) {
      before = end;
      for (SalvoIndex e = graph->start[u]; e < graph->start[u + 1]; e++) end = PetscMax(end, graph->column[e] + 1);
    }
  }
  return end;
}

static uint64_t HashBlock(const SalvoPattern *graph, const SalvoIndex *nodeStart, SalvoIndex first, SalvoIndex end)
{
  uint64_t hash = 0;

  for (SalvoIndex v = first; v < end; v++) {
    hash = SalvoScramble(hash + nodeStart[v + 1] - nodeStart[v]);
    for (SalvoIndex e = graph->start[v]; e < graph->start[v + 1]; e++) hash += SalvoScramble(graph->column[e] - first);
  }
  return hash;
}

/* Blocks are told by their size and a hash, whose collision would cost only fill. Returns the vertices of the distinct ones. */
static SalvoIndex FindModels(const SalvoPattern *graph, const SalvoIndex *nodeStart, SalvoRepeats *r, uint64_t *hash, SalvoIndex *table)
{
  const size_t slots = 2 * (size_t)r->count;
  SalvoIndex   distinct = 0;

  for (SalvoIndex k = 0; k < r->count; k++) {
    const SalvoIndex size = r->start[k + 1] - r->start[k];
    size_t           slot = (hash[k] = HashBlock(graph, nodeStart, r->start[k], r->start[k + 1])) % slots;
    SalvoIndex       like;

    while ((like = table[slot] - 1) >= 0 && (hash[like] != hash[k] || r->start[like + 1] - r->start[like] != size))
      slot = (slot + 1) % slots;
    r->model[k] = like < 0 ? distinct : r->model[like];
    if (like >= 0) continue;
    table[slot] = k + 1;
    distinct += size;
  }
  return distinct;
}

/* Leaves only the distinct blocks in the graph, in place, and their nodes' positions in r->nodeStart. */
static void KeepModels(const SalvoIndex *nodeStart, SalvoRepeats *r, SalvoPattern *graph)
{
  SalvoIndex n = 0, edges = 0;

  for (SalvoIndex k = 0; k < r->count; k++) {
    if (r->model[k] != n) continue;
    for (SalvoIndex v = r->start[k], e = graph->start[v]; v < r->start[k + 1]; v++, n++) {
      for (; e < graph->start[v + 1]; e++) graph->column[edges++] = graph->column[e] - r->start[k] + r->model[k];
      graph->start[n + 1] = edges;
      r->nodeStart[n + 1] = r->nodeStart[n] + nodeStart[v + 1] - nodeStart[v];
    }
  }
  graph->n = n;
}

/* nodeStart has the first position of each vertex. r stays empty if the graph is one block. */
PetscErrorCode SalvoRepeatsRemove(SalvoPattern *graph, const SalvoIndex *nodeStart, SalvoRepeats *r)
{
  SalvoIndex *table;
  uint64_t   *hash;

  PetscFunctionBegin;
  *r = (SalvoRepeats){};
  if (!graph->n || BlockEnd(graph, 0) == graph->n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc3(graph->n + 1, &r->start, graph->n, &r->model, graph->n + 1, &r->nodeStart));
  for (r->start[0] = r->nodeStart[0] = 0; r->start[r->count] < graph->n; r->count++)
    r->start[r->count + 1] = BlockEnd(graph, r->start[r->count]);
  PetscCall(PetscCalloc2(r->count, &hash, 2 * (size_t)r->count, &table));
  r->distinct = FindModels(graph, nodeStart, r, hash, table);
  PetscCall(PetscFree2(hash, table));
  KeepModels(nodeStart, r, graph);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns a sequence of the distinct blocks' vertices into one of all, block by block. Frees r. */
PetscErrorCode SalvoRepeatsRestore(SalvoRepeats *r, SalvoIndex *sequence)
{
  SalvoIndex *modelOf, *placed, *ordered; /* by vertex of the distinct blocks; by their first; each one's own order, from 0 */

  PetscFunctionBegin;
  if (!r->count) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc3(r->distinct, &modelOf, r->distinct, &placed, r->distinct, &ordered));
  for (SalvoIndex k = 0; k < r->count; k++) {
    for (SalvoIndex i = 0; i < r->start[k + 1] - r->start[k]; i++) modelOf[r->model[k] + i] = r->model[k];
  }
  for (SalvoIndex i = 0; i < r->distinct; i++) {
    const SalvoIndex model = modelOf[sequence[i]];

    ordered[model + placed[model]++] = sequence[i] - model;
  }
  for (SalvoIndex k = 0; k < r->count; k++) {
    for (SalvoIndex v = r->start[k]; v < r->start[k + 1]; v++) sequence[v] = r->start[k] + ordered[r->model[k] + v - r->start[k]];
  }
  PetscCall(PetscFree3(modelOf, placed, ordered));
  PetscCall(PetscFree3(r->start, r->model, r->nodeStart));
  PetscFunctionReturn(PETSC_SUCCESS);
}
