/* What a thread needs to lay out a front. */
#pragma once

#include <omp.h>
#include "planner.h"

#define TIERS 3  /* of a set of positions */
#define SHIFT 6  /* 64 bits to a word, and at most that many rows to a strip */
#define MASK  63 /* of those */

/* An entry of A and its mirror image. */
typedef struct {
  SalvoIndex later, pivot; /* a position, and a row of the front; then both as cells */
  SalvoIndex source[2];    /* of the one below the diagonal and the one above it, or -1 */
} Pair;

/* One thread's. It touches only the parts for the positions that it meets. */
typedef struct {
  const SalvoPlanner *p;
  uint64_t           *set[TIERS]; /* a bit for each position, and above that for each word in use; empty between fronts */
  SalvoIndex         *rowOf;      /* [n] by position */
  SalvoIndex         *cells;      /* by row: its strip and its row there */
  Pair               *pairs;      /* of all threads */
  size_t              mostPairs;  /* of each */
} Desk;

/* The calling thread's, which need not be the desk's owner. */
static inline Pair *SalvoOwnPairs(const Desk *desk)
{
  return desk->pairs + omp_get_thread_num() * desk->mostPairs;
}

/* entries.c */
PETSC_INTERN SalvoIndex SalvoListPairs(const Desk *desk, const SalvoFront *front, SalvoIndex begin, SalvoIndex stop);
PETSC_INTERN void       SalvoSortPairs(const Desk *desk, SalvoIndex f, SalvoIndex pairs);
PETSC_INTERN void       SalvoSortByStrips(const Desk *desk, SalvoIndex f);
