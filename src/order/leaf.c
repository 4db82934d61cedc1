/* Orders a small piece of a graph by least fill. A vertex's neighbours are a set of bits, one for each unknown, which takes in the
   separators around the piece. */
#include "dissection.h"

#define WORDS      4 /* separator vertices beyond these bits share some */
#define MOST_BITS  8 /* of one vertex */
#define ELIMINATED INT32_MAX

#if defined(__x86_64__) && defined(__GLIBC__)
#define WITH_POPCOUNT __attribute__((target_clones("avx2", "default")))
#else
#define WITH_POPCOUNT
#endif

typedef struct {
  SalvoIndex count, words;
  uint64_t   rows[SALVO_LEAF_WEIGHT][WORDS]; /* each has its own vertex too */
  uint64_t   heads[WORDS];                   /* the first bit of each vertex of the piece that is left */
  uint8_t    vertexAt[SALVO_LEAF_WEIGHT];    /* by head */
  SalvoIndex head[SALVO_LEAF_WEIGHT], bits[SALVO_LEAF_WEIGHT];
} Leaf;

static inline void SetBits(uint64_t *row, SalvoIndex first, SalvoIndex count)
{
  const uint64_t run = ((uint64_t)1 << count) - 1;

  row[first / 64] |= run << first % 64;
  if (first % 64 + count > 64) row[first / 64 + 1] |= run >> (64 - first % 64);
}

/* slot holds 1 + a vertex's first bit meanwhile. */
static void Build(const SalvoPiece *g, const SalvoIndex *vertices, SalvoIndex *slot, Leaf *leaf)
{
  SalvoIndex next = 0, end;

  memset(leaf->rows, 0, leaf->count * sizeof(leaf->rows[0]));
  memset(leaf->heads, 0, sizeof(leaf->heads));
  for (SalvoIndex k = 0; k < leaf->count; next += leaf->bits[k++]) {
    slot[vertices[k]] = 1 + (leaf->head[k] = next);
    leaf->bits[k] = PetscMin(g->weight[vertices[k]], MOST_BITS);
    leaf->vertexAt[next] = (uint8_t)k;
    SetBits(leaf->heads, next, 1);
    SetBits(leaf->rows[k], next, leaf->bits[k]);
  }

  const SalvoIndex own = end = next;

  for (SalvoIndex k = 0; k < leaf->count; k++) {
    for (SalvoIndex e = g->start[vertices[k]]; e < g->start[vertices[k] + 1]; e++) {
      const SalvoIndex u = g->neighbor[e], bits = PetscMin(g->weight[u], MOST_BITS);

      if (!slot[u]) {
        if (next + bits > 64 * WORDS) next = own;
        slot[u] = 1 + next;
        next += bits;
        end = PetscMax(end, next);
      }
      SetBits(leaf->rows[k], slot[u] - 1, bits);
    }
  }
  leaf->words = (end + 63) / 64;
  for (SalvoIndex k = 0; k < leaf->count; k++) {
    slot[vertices[k]] = 0;
    for (SalvoIndex e = g->start[vertices[k]]; e < g->start[vertices[k] + 1]; e++) slot[g->neighbor[e]] = 0;
  }
}

static inline SalvoIndex Size(const uint64_t *row, SalvoIndex words)
{
  SalvoIndex size = 0;

  for (SalvoIndex w = 0; w < words; w++) size += __builtin_popcountll(row[w]);
  return size;
}

/* Eliminating a vertex joins its neighbours, of which those in the last clique that it entered are joined already. Of equals the lowest
   in the tree goes first, which keeps the tree short. */
static inline int32_t Key(SalvoIndex k, SalvoIndex neighbors, SalvoIndex joined, SalvoIndex height)
{
  const SalvoIndex fill = (neighbors * (neighbors - 1) - joined * (joined - 1)) / 2;

  return (fill * 32 + PetscMin(height, 31)) * SALVO_LEAF_WEIGHT + k;
}

WITH_POPCOUNT static void Eliminate(Leaf *leaf, SalvoIndex *sequence)
{
  const SalvoIndex count = leaf->count, words = leaf->words;
  int32_t          keys[SALVO_LEAF_WEIGHT];
  SalvoIndex       height[SALVO_LEAF_WEIGHT];

  for (SalvoIndex k = 0; k < count; k++) keys[k] = Key(k, Size(leaf->rows[k], words) - leaf->bits[k], 0, height[k] = 0);
  for (SalvoIndex step = 0; step < count; step++) {
    int32_t  least = ELIMINATED;
    uint64_t own[WORDS] = {0};

    for (SalvoIndex k = 0; k < count; k++) least = PetscMin(least, keys[k]);
    const SalvoIndex v = sequence[step] = least % SALVO_LEAF_WEIGHT, clique = Size(leaf->rows[v], words) - leaf->bits[v];

    keys[v] = ELIMINATED;
    SetBits(own, leaf->head[v], leaf->bits[v]);
    for (SalvoIndex w = 0; w < words; w++) {
      for (uint64_t left = leaf->rows[v][w] & (leaf->heads[w] &= ~own[w]); left; left &= left - 1) {
        const SalvoIndex u = leaf->vertexAt[64 * w + __builtin_ctzll(left)];

        for (SalvoIndex i = 0; i < WORDS; i++) leaf->rows[u][i] = (leaf->rows[u][i] | leaf->rows[v][i]) & ~own[i];
        height[u] = PetscMax(height[u], height[v] + 1);
        keys[u] = Key(u, Size(leaf->rows[u], words) - leaf->bits[u], clique - leaf->bits[u], height[u]);
      }
    }
  }
}

void SalvoOrderLeaf(const SalvoPiece *whole, const SalvoIndex *vertices, SalvoIndex count, SalvoIndex *slot, SalvoIndex *sequence)
{
  Leaf leaf;

  leaf.count = count;
  Build(whole, vertices, slot, &leaf);
  Eliminate(&leaf, sequence);
  for (SalvoIndex k = 0; k < count; k++) sequence[k] = vertices[sequence[k]];
}
