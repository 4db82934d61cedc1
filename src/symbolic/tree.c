/* The elimination tree of a graph, and the size of each column of its factor. */
#include <salvo/private/symbolic.h>

PetscErrorCode SalvoEliminationTree(const SalvoPattern *graph, SalvoIndex *parent)
{
  SalvoIndex *ancestor;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(graph->n, &ancestor));
  for (SalvoIndex v = 0; v < graph->n; v++) {
    parent[v] = ancestor[v] = -1;
    for (SalvoIndex e = graph->start[v]; e < graph->start[v + 1]; e++) {
      for (SalvoIndex w = graph->column[e], next; w >= 0 && w < v; w = next) {
        next = ancestor[w];
        ancestor[w] = v;
        if (next < 0) parent[w] = v;
      }
    }
  }
  PetscCall(PetscFree(ancestor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* sequence[k] is the k-th vertex of a postorder of the forest. Siblings keep their order. */
PetscErrorCode SalvoPostorder(SalvoIndex n, const SalvoIndex *parent, SalvoIndex *sequence)
{
  SalvoIndex *child, *sibling, count = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n, &child, n, &sibling));
  for (SalvoIndex v = 0; v < n; v++) child[v] = -1;
  for (SalvoIndex v = n - 1; v >= 0; v--) {
    if (parent[v] < 0) continue;
    sibling[v] = child[parent[v]];
    child[parent[v]] = v;
  }
  for (SalvoIndex root = 0; root < n; root++) {
    for (SalvoIndex v = parent[root] < 0 ? root : -1; v >= 0;) {
      const SalvoIndex next = child[v];

      if (next >= 0) child[v] = sibling[next];
      else sequence[count++] = v;
      v = next >= 0 ? next : parent[v];
    }
  }
  PetscCall(PetscFree2(child, sibling));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SalvoIndex FindRoot(SalvoIndex *link, SalvoIndex v)
{
  while (link[v] != v) v = link[v] = link[link[v]];
  return v;
}

/* border[v] is the number of rows below node v in its columns of the factor. Row w covers the subtree spanned by its earlier neighbours:
   its weight is added at each of them, and taken off where two consecutive ones meet and at w itself, so subtree sums count it once. */
PetscErrorCode SalvoCountBorders(const SalvoPattern *graph, const SalvoOrder *order, const SalvoIndex *parent, SalvoIndex *border)
{
  const SalvoIndex n = graph->n;
  SalvoIndex      *sequence, *link, *previous;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(n, &sequence, n, &link, n, &previous));
  PetscCall(SalvoPostorder(n, parent, sequence));
  for (SalvoIndex v = 0; v < n; v++) {
    link[v] = previous[v] = v;
    border[v] = 0;
  }
  for (SalvoIndex k = 0; k < n; k++) {
    const SalvoIndex v = sequence[k];

    for (SalvoIndex e = graph->start[v]; e < graph->start[v + 1]; e++) {
      const SalvoIndex w = graph->column[e];

      if (w < v) continue;
      border[v] += order->start[w + 1] - order->start[w];
      border[FindRoot(link, previous[w])] -= order->start[w + 1] - order->start[w];
      previous[w] = v;
    }
    if (parent[v] < 0) continue;
    border[parent[v]] += border[v];
    link[v] = parent[v];
  }
  PetscCall(PetscFree3(sequence, link, previous));
  PetscFunctionReturn(PETSC_SUCCESS);
}
