/* Disjoint sets that many threads join at once. A set's root is its lowest member. */
#pragma once

#include "crew.h"

/* Halves the path as it goes, which is safe since any ancestor will do as a parent. */
CREW SalvoIndex FindRoot(SalvoIndex *parent, SalvoIndex v)
{
  for (SalvoIndex above; (above = Peek(&parent[v])) != v;) {
    const SalvoIndex next = Peek(&parent[above]);

    if (next != above) Store(&parent[v], next);
    v = next;
  }
  return v;
}

CREW void Join(SalvoIndex *parent, SalvoIndex a, SalvoIndex b)
{
  while ((a = FindRoot(parent, a)) != (b = FindRoot(parent, b))) {
    if (Replace(&parent[Most(a, b)], Most(a, b), Least(a, b)) == Most(a, b)) return;
  }
}
