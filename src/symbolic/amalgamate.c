/* Merges nodes into their parents, storing some zeros for the sake of fewer and fuller tiles. */
#include "planner.h"

/* Bounds on SalvoAllowance(), and its growth with the entries in a mean column of the factors. */
#define LEAST_ALLOWANCE 40
#define MOST_ALLOWANCE  160
#define SPARSE_COLUMN   21
#define ALLOWANCE_SLOPE 16
#define BLOCK_SHARE     0.05 /* of the contribution block that a merger saves, allowed on top */
#define MOST_ALLOWANCES 6    /* in one front, or a chain would grow by cheap steps into a triangle of zeros */

#define SMALL_FRONT (2 * SALVO_WIDE_TILE) /* pivots; beyond, there is no allowance */

#define FEW_SIBLINGS 24 /* are sorted by insertion */

/* The entries on each side that may be added to save one front. The sparser the factors, the more these weigh in the memory. */
double SalvoAllowance(const SalvoPlan *plan)
{
  const double perColumn = plan->nonzeros / SalvoPlanSides(plan) / PetscMax(plan->order.n, 1);
  const double thrifty = PetscClipInterval(ALLOWANCE_SLOPE * (perColumn - SPARSE_COLUMN), LEAST_ALLOWANCE, MOST_ALLOWANCE);

  return thrifty + SalvoLavishness(plan->order.n) * (MOST_ALLOWANCE - thrifty);
}

static int CompareSiblings(const void *left, const void *right)
{
  const SalvoSibling *a = left, *b = right;

  return (*a > *b) - (*a < *b);
}

void SalvoSortSiblings(SalvoSibling *family, SalvoIndex size)
{
  if (size > FEW_SIBLINGS) qsort(family, size, sizeof(*family), CompareSiblings);
  for (SalvoIndex k = 1, j; size <= FEW_SIBLINGS && k < size; k++) {
    const SalvoSibling next = family[k];

    for (j = k; j > 0 && family[j - 1] > next; j--) family[j] = family[j - 1];
    family[j] = next;
  }
}

/* The child's pivots go before those that the head has. Every node thus stays after its descendants, and the factors are those of the
   order given, which a pivot search may have chosen for stability. */
static void Absorb(SalvoNode *nodes, SalvoIndex child, SalvoIndex head)
{
  nodes[child].into = head;
  nodes[child].end = -nodes[head].pivots;
  nodes[head].pivots += nodes[child].pivots;
  nodes[head].entries += nodes[child].entries;
}

/* Small fronts cost by their number, so a merger may add the allowance, the other half of a diagonal tile included. Large ones cost by
   their entries, of which a share may be zeros. */
static bool AbsorbIfCheap(SalvoNode *nodes, SalvoIndex v, SalvoIndex head, double allowance)
{
  const SalvoNode *child = &nodes[v];
  SalvoNode       *front = &nodes[head];
  const SalvoIndex pivots = child->pivots + front->pivots;
  const double     added = (double)child->pivots * (front->pivots + front->border - child->border);
  const double     zeros = (double)child->zeros + front->zeros + added, share = pivots <= SALVO_WIDE_TILE ? 0.1 : 0.03;
  const double     allowed = pivots > SMALL_FRONT ? 0 : allowance + BLOCK_SHARE * child->border * child->border;

  if ((added + (double)child->pivots * front->pivots > allowed || zeros > MOST_ALLOWANCES * allowed) &&
      zeros > share * pivots * (front->border + 0.5 * (pivots + 1)))
    return false;
  front->zeros = (float)zeros;
  Absorb(nodes, v, head);
  return true;
}

/* Takes the line of heirs, and then what it can of their other children. The one with the largest border brings the fewest zeros. */
static void MergeBelow(const SalvoPlanner *p, SalvoIndex head, double allowance, SalvoSibling *family)
{
  SalvoNode *nodes = p->nodes;
  SalvoIndex size = 0;

  for (SalvoIndex v = head, heir; v >= 0; v = heir) {
    SalvoIndex child = nodes[v].child;

    heir = child >= 0 && p->flags[child] & SALVO_NODE_HEIR ? child : -1;
    if (heir >= 0) {
      Absorb(nodes, heir, head);
      child = nodes[heir].sibling;
    }
    for (; child >= 0; child = nodes[child].sibling) family[size++] = SalvoSiblingOf(child, nodes[child].border);
  }
  SalvoSortSiblings(family, size);
  nodes[head].zeros = 0;
  p->flags[head] |= SALVO_NODE_HEAD;
  while (size--) {
    const SalvoIndex child = SalvoSiblingNumber(family[size]);

    nodes[child].parent = head;
    if (AbsorbIfCheap(nodes, child, head, allowance)) p->flags[child] &= ~SALVO_NODE_HEAD;
  }
}

PetscErrorCode SalvoPlanMergers(SalvoPlanner *p)
{
  const SalvoIndex count = p->order->nodes;
  const double     allowance = SalvoAllowance(p->plan);
  SalvoSibling    *families;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &families));
#pragma omp parallel for num_threads(p->threads)
  for (int chunk = 0; chunk < p->chunks; chunk++) {
    const SalvoIndex begin = SalvoChunkStart(count, chunk, p->chunks), end = SalvoChunkStart(count, chunk + 1, p->chunks);

    for (SalvoIndex v = begin; v < end; v++) {
      if (!(p->flags[v] & (SALVO_NODE_TOP | SALVO_NODE_HEIR))) MergeBelow(p, v, allowance, families + begin);
    }
  }
  for (SalvoIndex k = 0; k < p->topCount; k++) {
    if (!(p->flags[p->tops[k]] & SALVO_NODE_HEIR)) MergeBelow(p, p->tops[k], allowance, families);
  }
  PetscCall(PetscFree(families));
  PetscFunctionReturn(PETSC_SUCCESS);
}
