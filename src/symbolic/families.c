/* From the heads that amalgamation left to the tree of fronts: small siblings are joined, and large families are grouped. */
#include "planner.h"

/* A tile gathers from its front's children one after another, so a front with more than MANY_CHILDREN has the small ones summed first,
   GROUP_SIZE at a time, by fronts without pivots. A sum of more than GROUP_BORDER rows would cost more than it saves. */
#define MANY_CHILDREN 8
#define GROUP_SIZE    4
#define GROUP_BORDER  256

/* Siblings are joined while they fit one narrow tile each way. */
#define JOINT_PIVOTS 16
#define JOINT_BORDER 32

typedef struct {
  SalvoIndex pivots, entries;
  SalvoIndex border;         /* a bound, where it is a union */
  SalvoIndex parent;         /* or -1 */
  SalvoIndex into;           /* the sibling that absorbed it, or itself */
  SalvoIndex child, sibling; /* or -1; ascending */
  SalvoIndex head, own;      /* its node, and the pivots that came with that */
  SalvoIndex front;
} Draft;

typedef struct {
  Draft        *drafts; /* the heads, then the groups */
  SalvoIndex    heads, count;
  SalvoSibling *family; /* [heads] */
  double        allowance;
} Drafts;

static SalvoIndex Owner(Draft *drafts, SalvoIndex d)
{
  while (drafts[d].into != d) d = drafts[d].into = drafts[drafts[d].into].into;
  return d;
}

static SalvoIndex CountHeads(const SalvoPlanner *p, int chunk)
{
  SalvoIndex heads = 0;

  for (SalvoIndex v = SalvoChunkStart(p->order->nodes, chunk, p->chunks), end = SalvoChunkStart(p->order->nodes, chunk + 1, p->chunks);
       v < end; v++)
    heads += !!(p->flags[v] & SALVO_NODE_HEAD);
  return heads;
}

/* first[chunk] is the number of heads before it. */
static void DraftHeads(const SalvoPlanner *p, const SalvoIndex *first, Drafts *all)
{
  SalvoNode *nodes = p->nodes;

#pragma omp parallel num_threads(p->threads)
  {
#pragma omp for
    for (int chunk = 0; chunk < p->chunks; chunk++) {
      for (SalvoIndex v = SalvoChunkStart(p->order->nodes, chunk, p->chunks), d = first[chunk]; d < first[chunk + 1]; v++) {
        all->drafts[d].head = v;
        d += !!(p->flags[v] & SALVO_NODE_HEAD);
      }
      for (SalvoIndex d = first[chunk]; d < first[chunk + 1]; d++) nodes[all->drafts[d].head].into = d;
    }
#pragma omp for
    for (SalvoIndex d = 0; d < all->heads; d++) {
      const SalvoIndex v = all->drafts[d].head;
      SalvoIndex       above = nodes[v].parent;

      while (above >= 0 && !(p->flags[above] & SALVO_NODE_HEAD)) above = nodes[above].into;
      all->drafts[d] = (Draft){nodes[v].pivots, nodes[v].entries,      nodes[v].border, above < 0 ? -1 : nodes[above].into, d,
                               .head = v,       .own = nodes[v].pivots};
    }
  }
}

static void LinkFamilies(Drafts *all)
{
  Draft *drafts = all->drafts;

  for (SalvoIndex d = 0; d < all->count; d++) drafts[d].child = drafts[d].sibling = -1;
  for (SalvoIndex d = all->count - 1; d >= 0; d--) {
    if (drafts[d].into != d || drafts[d].parent < 0) continue;
    drafts[d].parent = Owner(drafts, drafts[d].parent);
    drafts[d].sibling = drafts[drafts[d].parent].child;
    drafts[drafts[d].parent].child = d;
  }
}

/* Returns its size. */
static SalvoIndex ListFamily(Drafts *all, SalvoIndex parent)
{
  SalvoIndex size = 0;

  for (SalvoIndex d = all->drafts[parent].child; d >= 0; d = all->drafts[d].sibling)
    all->family[size++] = SalvoSiblingOf(d, all->drafts[d].border);
  return size;
}

static Draft *Member(const Drafts *all, SalvoIndex k)
{
  return &all->drafts[SalvoSiblingNumber(all->family[k])];
}

/* Joining small siblings stores far fewer zeros than joining their parent would. */
static void JoinSiblings(Drafts *all, SalvoIndex parent)
{
  const SalvoIndex size = ListFamily(all, parent);

  SalvoSortSiblings(all->family, size);
  for (SalvoIndex k = 1; k < size; k++) {
    Draft *smaller = Member(all, k - 1), *front = Member(all, k);

    if (smaller->pivots + front->pivots > JOINT_PIVOTS || smaller->border + front->border > JOINT_BORDER) continue;
    if (smaller->pivots * (front->pivots + front->border) + front->pivots * (smaller->pivots + smaller->border) > all->allowance) continue;
    front->pivots += smaller->pivots;
    front->entries += smaller->entries;
    front->border += smaller->border;
    smaller->into = front->into;
  }
}

/* Regroups a family until it is small or nothing fits a group. */
static void GroupFamily(Drafts *all, SalvoIndex parent)
{
  const SalvoIndex parentRows = all->drafts[parent].pivots + all->drafts[parent].border;

  for (SalvoIndex size = ListFamily(all, parent), before = size + 1; size > MANY_CHILDREN && size < before;) {
    SalvoSortSiblings(all->family, size);
    before = size;
    size = 0;
    for (SalvoIndex begin = 0, end; begin < before; begin = end) {
      SalvoIndex border = Member(all, begin)->border;

      for (end = begin + 1; end < PetscMin(begin + GROUP_SIZE, before); end++) {
        if (PetscMin(border + Member(all, end)->border, parentRows) > GROUP_BORDER) break;
        border = PetscMin(border + Member(all, end)->border, parentRows);
      }
      if (end == begin + 1) {
        all->family[size++] = all->family[begin];
        continue;
      }
      for (SalvoIndex k = begin; k < end; k++) Member(all, k)->parent = all->count;
      all->drafts[all->count] = (Draft){.border = border, .parent = parent, .into = all->count};
      all->family[size++] = SalvoSiblingOf(all->count++, border);
    }
  }
}

/* In a postorder. For now a front's border rows are the draft's bound, and it has no pivots. */
static void NumberFronts(SalvoPlanner *p, Drafts *all)
{
  SalvoPlan *plan = p->plan;
  Draft     *drafts = all->drafts;
  SalvoIndex first = 0;

  for (SalvoIndex root = 0; root < all->heads; root++) {
    for (SalvoIndex d = drafts[root].parent < 0 ? root : -1; d >= 0;) {
      Draft *draft = &drafts[d];

      if (draft->child >= 0) {
        d = draft->child;
        draft->child = drafts[d].sibling;
        continue;
      }
      draft->front = plan->frontCount++;
      plan->fronts[draft->front] = (SalvoFront){.first = first, .borderRows = draft->border, .parent = draft->parent};
      p->entryStart[draft->front] = plan->entryCount;
      plan->entryCount += draft->entries;
      first += draft->pivots;
      d = draft->parent;
    }
  }
  p->entryStart[plan->frontCount] = plan->entryCount;
}

/* Leaves each head with the end of its positions. */
PetscErrorCode SalvoPlanFamilies(SalvoPlanner *p)
{
  SalvoPlan *plan = p->plan;
  Drafts     all = {.allowance = SalvoAllowance(plan)};
  SalvoIndex first[SALVO_MOST_THREADS + 1] = {};

  PetscFunctionBegin;
#pragma omp parallel for num_threads(p->threads)
  for (int chunk = 0; chunk < p->chunks; chunk++) first[chunk + 1] = CountHeads(p, chunk);
  for (int chunk = 0; chunk < p->chunks; chunk++) first[chunk + 1] += first[chunk];
  all.count = all.heads = first[p->chunks];
  PetscCall(SalvoMallocDense(2 * (size_t)all.heads, &all.drafts));
  PetscCall(PetscMalloc1(all.heads, &all.family));
  DraftHeads(p, first, &all);
  LinkFamilies(&all);
  for (SalvoIndex d = 0; d < all.heads; d++) JoinSiblings(&all, d);
  LinkFamilies(&all);
  for (SalvoIndex d = 0; d < all.heads; d++) GroupFamily(&all, d);
  if (all.count > all.heads) LinkFamilies(&all);
  PetscCall(SalvoMallocDense(all.count, &plan->fronts));
  PetscCall(PetscMalloc1(all.count + 1, &p->entryStart));
  NumberFronts(p, &all);
  for (SalvoIndex d = 0; d < all.count; d++) {
    const Draft *draft = &all.drafts[d];
    SalvoFront  *front = &plan->fronts[all.drafts[Owner(all.drafts, d)].front];

    if (draft->into == d && draft->parent >= 0) front->parent = all.drafts[draft->parent].front;
    if (d < all.heads) p->nodes[draft->head].end = front->first + (front->pivots += draft->own);
  }
  PetscCall(PetscFree(all.drafts));
  PetscCall(PetscFree(all.family));
  PetscFunctionReturn(PETSC_SUCCESS);
}
