/* Orders a small piece of a graph by least fill. A vertex's neighbours are a set of bits, one for each unknown, which takes in the
   separators around the piece. */
#pragma once

#include "crew.h"

/* The largest piece that is a leaf, in unknowns or else in vertices. */
#define LEAF_WEIGHT   64
#define LEAF_VERTICES 8

#define WORDS      4   /* separator vertices beyond these bits share some */
#define MOST_BITS  8   /* of one vertex */
#define SLOTS      512 /* twice the bits */
#define ELIMINATED INT32_MAX

#ifdef __CUDACC__
#define __builtin_popcountll  __popcll
#define __builtin_ctzll(word) (__ffsll(word) - 1)
#define WITH_POPCOUNT
#elif defined(__x86_64__) && defined(__GLIBC__)
#define WITH_POPCOUNT __attribute__((target_clones("avx2", "default")))
#else
#define WITH_POPCOUNT
#endif

typedef struct {
  SalvoIndex count, words;
  uint64_t   rows[LEAF_WEIGHT][WORDS]; /* each has its own vertex too */
  uint64_t   heads[WORDS];             /* the first bit of each vertex of the piece that is left */
  uint8_t    vertexAt[LEAF_WEIGHT];    /* by head */
  SalvoIndex head[LEAF_WEIGHT], bits[LEAF_WEIGHT];
  int32_t    keys[LEAF_WEIGHT];
  uint8_t    height[LEAF_WEIGHT];
  SalvoIndex vertexIn[SLOTS]; /* a hash table of the vertices of the whole that have bits of their own, plus 1 */
  uint8_t    bitIn[SLOTS];
} Leaf;

CREW void SetBits(uint64_t *row, SalvoIndex first, SalvoIndex count)
{
  const uint64_t run = ((uint64_t)1 << count) - 1;

  row[first / 64] |= run << first % 64;
  if (first % 64 + count > 64) row[first / 64 + 1] |= run >> (64 - first % 64);
}

/* The slot that holds v, or else the free one that would. */
CREW uint32_t SlotOf(const Leaf *leaf, SalvoIndex v)
{
  uint32_t slot = (uint32_t)v * 0x9e3779b1u / (UINT32_MAX / SLOTS + 1);

  while (leaf->vertexIn[slot] && leaf->vertexIn[slot] != v + 1) slot = (slot + 1) % SLOTS;
  return slot;
}

/* The first bit of v, which gets the next free ones if it has none. own is where those of the separators begin. */
CREW SalvoIndex BitOf(Leaf *leaf, SalvoIndex v, SalvoIndex bits, SalvoIndex own, SalvoIndex *next)
{
  const uint32_t slot = SlotOf(leaf, v);

  if (!leaf->vertexIn[slot]) {
    if (*next + bits > 64 * WORDS) return own + (SalvoIndex)(Chance(v, 0) % (uint32_t)(*next - own - bits));
    leaf->vertexIn[slot] = v + 1;
    leaf->bitIn[slot] = (uint8_t)*next;
    *next += bits;
  }
  return leaf->bitIn[slot];
}

CREW void Build(const SalvoGraph g, const SalvoIndex *vertices, Leaf *leaf)
{
  SalvoIndex next = 0;

  for (int w = 0; w < WORDS; w++) leaf->heads[w] = 0;
  for (int slot = 0; slot < SLOTS; slot++) leaf->vertexIn[slot] = 0;
  for (SalvoIndex k = 0; k < leaf->count; k++) {
    const SalvoIndex bits = leaf->bits[k] = Least(g.weight[vertices[k]], MOST_BITS),
                     head = leaf->head[k] = BitOf(leaf, vertices[k], bits, 0, &next);

    for (int w = 0; w < WORDS; w++) leaf->rows[k][w] = 0;
    leaf->vertexAt[head] = (uint8_t)k;
    SetBits(leaf->heads, head, 1);
    SetBits(leaf->rows[k], head, bits);
  }
  for (SalvoIndex k = 0, own = next; k < leaf->count; k++) {
    FOR_EDGES (e, g, vertices[k]) {
      const SalvoIndex u = g.neighbor[e], bits = Least(g.weight[u], MOST_BITS);

      if (bits) SetBits(leaf->rows[k], BitOf(leaf, u, bits, own, &next), bits);
    }
  }
  leaf->words = (next + 63) / 64;
}

CREW SalvoIndex CountBits(const uint64_t *row, SalvoIndex words)
{
  SalvoIndex size = 0;

  for (SalvoIndex w = 0; w < words; w++) size += __builtin_popcountll(row[w]);
  return size;
}

/* Eliminating a vertex joins its neighbours, of which those in the last clique that it entered are joined already. Of equals the lowest
   in the tree goes first, which keeps the tree short. */
CREW int32_t Key(SalvoIndex k, SalvoIndex neighbors, SalvoIndex joined, SalvoIndex height)
{
  const SalvoIndex fill = (neighbors * (neighbors - 1) - joined * (joined - 1)) / 2;

  return (fill * 32 + Least(height, 31)) * LEAF_WEIGHT + k;
}

WITH_POPCOUNT CREW_STEP void Eliminate(Leaf *leaf, SalvoIndex *sequence)
{
  const SalvoIndex count = leaf->count, words = leaf->words;
  int32_t         *keys = leaf->keys;
  uint8_t         *height = leaf->height;

  for (SalvoIndex k = 0; k < count; k++) keys[k] = Key(k, CountBits(leaf->rows[k], words) - leaf->bits[k], 0, height[k] = 0);
  for (SalvoIndex step = 0; step < count; step++) {
    int32_t  least = ELIMINATED;
    uint64_t own[WORDS] = {0};

    for (SalvoIndex k = 0; k < count; k++) least = Least(least, keys[k]);
    const SalvoIndex v = sequence[step] = least % LEAF_WEIGHT, clique = CountBits(leaf->rows[v], words) - leaf->bits[v];

    keys[v] = ELIMINATED;
    SetBits(own, leaf->head[v], leaf->bits[v]);
    for (SalvoIndex w = 0; w < words; w++) {
      for (uint64_t left = leaf->rows[v][w] & (leaf->heads[w] &= ~own[w]); left; left &= left - 1) {
        const SalvoIndex u = leaf->vertexAt[64 * w + __builtin_ctzll(left)];

        for (SalvoIndex i = 0; i < WORDS; i++) leaf->rows[u][i] = (leaf->rows[u][i] | leaf->rows[v][i]) & ~own[i];
        height[u] = (uint8_t)Most(height[u], height[v] + 1);
        keys[u] = Key(u, CountBits(leaf->rows[u], words) - leaf->bits[u], clique - leaf->bits[u], height[u]);
      }
    }
  }
}

/* The work of one thread. The neighbours in the whole are in a fixed order. */
CREW void OrderLeaf(const SalvoGraph *whole, const SalvoIndex *vertices, SalvoIndex count, Leaf *leaf, SalvoIndex *sequence)
{
  leaf->count = count;
  Build(*whole, vertices, leaf);
  Eliminate(leaf, sequence);
  for (SalvoIndex k = 0; k < count; k++) sequence[k] = vertices[sequence[k]];
}
