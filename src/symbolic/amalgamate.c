/* Merges nodes into fronts, storing some zeros for the sake of fewer and fuller tiles. */
#include <salvo/private/symbolic.h>

/* A tile gathers from its front's children one after another, so a front with more than MANY_CHILDREN has the small ones summed first,
   GROUP_SIZE at a time, by fronts without pivots. A sum of more than GROUP_BORDER rows would cost more than it saves. */
#define MANY_CHILDREN 12
#define GROUP_SIZE    8
#define GROUP_BORDER  256

/* Bounds on Allowance(), and its growth with the entries in a mean column of the factors. */
#define LEAST_ALLOWANCE 40
#define MOST_ALLOWANCE  160
#define SPARSE_COLUMN   21
#define ALLOWANCE_SLOPE 16
#define BLOCK_SHARE     0.05 /* of the contribution block that a merger saves, allowed on top */

/* Siblings are joined while they fit one narrow tile each way. */
#define JOINT_PIVOTS 16
#define JOINT_BORDER 32

typedef struct {
  SalvoIndex pivots, border;
  SalvoIndex parent; /* a node of the parent front, or -1 */
  SalvoIndex into;   /* the later node whose front absorbed this one, or itself */
  double     zeros;
} Draft;

typedef struct {
  SalvoIndex parent, border, draft;
} Sibling;

/* The entries on each side that may be added to save one front. The sparser the factors, the more these weigh in the memory. */
static double Allowance(const SalvoPlan *plan, SalvoIndex n)
{
  const double perColumn = plan->nonzeros / SalvoPlanSides(plan) / PetscMax(n, 1);
  const double thrifty = PetscClipInterval(ALLOWANCE_SLOPE * (perColumn - SPARSE_COLUMN), LEAST_ALLOWANCE, MOST_ALLOWANCE);

  return thrifty + SalvoLavishness(n) * (MOST_ALLOWANCE - thrifty);
}

static SalvoIndex Owner(Draft *drafts, SalvoIndex v)
{
  while (drafts[v].into != v) v = drafts[v].into = drafts[drafts[v].into].into;
  return v;
}

/* Small fronts cost by their number, so a merger may add the allowance, the other half of a diagonal tile included. Large ones cost by
   their entries, of which a share may be zeros. Without an allowance no zeros are taken. */
static void MergeIfCheap(Draft *drafts, SalvoIndex v, double allowance)
{
  const SalvoIndex owner = Owner(drafts, drafts[v].parent);
  Draft           *child = &drafts[v], *front = &drafts[owner];
  const SalvoIndex pivots = child->pivots + front->pivots;
  const double     added = (double)child->pivots * (front->pivots + front->border - child->border);
  const double     zeros = child->zeros + front->zeros + added, share = !allowance ? 0 : pivots <= 64 ? 0.1 : 0.03;

  if (allowance) allowance += BLOCK_SHARE * child->border * child->border;
  if (added + (double)child->pivots * front->pivots > allowance && zeros > share * pivots * (front->border + 0.5 * (pivots + 1))) return;
  front->pivots = pivots;
  front->zeros = zeros;
  child->into = owner;
}

static int CompareSiblings(const void *left, const void *right)
{
  const Sibling *a = left, *b = right;

  return a->parent != b->parent ? a->parent - b->parent : a->border != b->border ? a->border - b->border : a->draft - b->draft;
}

/* Lists the fronts that have a parent: by parent, then by border. */
static SalvoIndex ListSiblings(Draft *drafts, SalvoIndex count, Sibling *siblings)
{
  SalvoIndex listed = 0;

  for (SalvoIndex v = 0; v < count; v++) {
    if (drafts[v].into == v && drafts[v].parent >= 0) siblings[listed++] = (Sibling){Owner(drafts, drafts[v].parent), drafts[v].border, v};
  }
  if (listed) qsort(siblings, listed, sizeof(*siblings), CompareSiblings);
  return listed;
}

static SalvoIndex FamilyEnd(const Sibling *siblings, SalvoIndex listed, SalvoIndex begin)
{
  SalvoIndex end = begin;

  while (end < listed && siblings[end].parent == siblings[begin].parent) end++;
  return end;
}

/* Joining small siblings stores far fewer zeros than joining their parent would. */
static void MergeSiblings(Draft *drafts, const Sibling *family, SalvoIndex size, double allowance)
{
  for (SalvoIndex k = 1; k < size; k++) {
    Draft *smaller = &drafts[family[k - 1].draft], *front = &drafts[family[k].draft];

    if (smaller->pivots + front->pivots > JOINT_PIVOTS || smaller->border + front->border > JOINT_BORDER) continue;
    if (smaller->pivots * (front->pivots + front->border) + front->pivots * (smaller->pivots + smaller->border) > allowance) continue;
    front->pivots += smaller->pivots;
    front->border += smaller->border; /* a bound on the union */
    smaller->into = family[k].draft;
  }
}

/* Regroups one family, sorted by border, until it is small or nothing fits a group. New fronts are appended to drafts. */
static void GroupFamily(Draft *drafts, SalvoIndex *count, Sibling *family, SalvoIndex size)
{
  const SalvoIndex parent = family[0].parent, parentRows = drafts[parent].pivots + drafts[parent].border;

  for (SalvoIndex before = size + 1; size > MANY_CHILDREN && size < before;) {
    before = size;
    size = 0;
    for (SalvoIndex begin = 0, end; begin < before; begin = end) {
      SalvoIndex border = family[begin].border; /* a bound on the union */

      for (end = begin + 1; end < PetscMin(begin + GROUP_SIZE, before); end++) {
        if (PetscMin(border + family[end].border, parentRows) > GROUP_BORDER) break;
        border = PetscMin(border + family[end].border, parentRows);
      }
      if (end == begin + 1) {
        family[size++] = family[begin];
        continue;
      }
      for (SalvoIndex k = begin; k < end; k++) drafts[family[k].draft].parent = *count;
      drafts[*count] = (Draft){.border = border, .parent = parent, .into = *count};
      family[size++] = (Sibling){parent, border, (*count)++};
    }
    qsort(family, size, sizeof(*family), CompareSiblings);
  }
}

static PetscErrorCode NumberFronts(Draft *drafts, SalvoIndex count, SalvoIndex nodes, SalvoFrontTree *tree)
{
  SalvoIndex *parent, *sequence, *number;

  PetscFunctionBegin;
  PetscCall(PetscMalloc3(count, &parent, count, &sequence, count, &number));
  for (SalvoIndex v = 0; v < count; v++) parent[v] = drafts[v].into == v && drafts[v].parent >= 0 ? Owner(drafts, drafts[v].parent) : -1;
  PetscCall(SalvoPostorder(count, parent, sequence));
  tree->count = 0;
  for (SalvoIndex k = 0; k < count; k++) {
    if (drafts[sequence[k]].into == sequence[k]) number[sequence[k]] = tree->count++;
  }
  PetscCall(PetscMalloc2(tree->count, &tree->parent, nodes, &tree->frontOf));
  for (SalvoIndex v = 0; v < count; v++) {
    if (drafts[v].into == v) tree->parent[number[v]] = parent[v] < 0 ? -1 : number[parent[v]];
  }
  for (SalvoIndex v = 0; v < nodes; v++) tree->frontOf[v] = number[Owner(drafts, v)];
  PetscCall(PetscFree3(parent, sequence, number));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The caller frees tree->parent and tree->frontOf with PetscFree2(). */
PetscErrorCode SalvoAmalgamate(const SalvoPlan *plan, const SalvoOrder *order, const SalvoIndex *parent, const SalvoIndex *border,
                               SalvoFrontTree *tree)
{
  const double allowance = Allowance(plan, order->n);
  SalvoIndex   count = order->nodes, listed;
  Draft       *drafts;
  Sibling     *siblings;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(2 * (size_t)count, &drafts, count, &siblings));
  for (SalvoIndex v = 0; v < count; v++) drafts[v] = (Draft){order->start[v + 1] - order->start[v], border[v], parent[v], v, 0};
  for (SalvoIndex v = 0; v < count; v++) {
    if (parent[v] >= 0) MergeIfCheap(drafts, v, 0);
  }
  /* Families come up children first. The child with the largest border brings the fewest zeros. */
  listed = ListSiblings(drafts, count, siblings);
  for (SalvoIndex begin = 0, end; begin < listed; begin = end) {
    end = FamilyEnd(siblings, listed, begin);
    for (SalvoIndex k = end - 1; k >= begin; k--) MergeIfCheap(drafts, siblings[k].draft, allowance);
  }
  listed = ListSiblings(drafts, count, siblings);
  for (SalvoIndex begin = 0, end; begin < listed; begin = end) {
    end = FamilyEnd(siblings, listed, begin);
    MergeSiblings(drafts, siblings + begin, end - begin, allowance);
  }
  listed = ListSiblings(drafts, count, siblings);
  for (SalvoIndex begin = 0, end; begin < listed; begin = end) {
    end = FamilyEnd(siblings, listed, begin);
    GroupFamily(drafts, &count, siblings + begin, end - begin);
  }
  PetscCall(NumberFronts(drafts, count, order->nodes, tree));
  PetscCall(PetscFree2(drafts, siblings));
  PetscFunctionReturn(PETSC_SUCCESS);
}
