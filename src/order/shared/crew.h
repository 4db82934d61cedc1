/* Lets the dissection be written once. A piece's crew is one or more thread blocks on the GPU, and one thread on the host.

   Threads meet only in sums and maxima of integers and in claims whose winner does not matter, and chance is a hash of what it decides
   about. So the result is the same for every crew. */
#pragma once

#include <math.h>
#include <string.h>
#include "order/piece.h"

/* A phase lies between two calls of Sync(). What it adds to a tally is read in the next, and cleared in the one after. */
enum { TALLIES = 4, PHASES = 3 };

/* A crew is shared out among trials, and each of those is narrowed. */
enum { DEPTHS = 3 };

typedef struct {
  SalvoIndex tally[PHASES][TALLIES];
  unsigned   arrived; /* blocks, over all phases */
} Board;

typedef struct {
  int    rank, size;
  int    phase;
  Board *board;
  int    number; /* among the crews that were made together; INT32_MAX for a thread that is in none */
#ifdef __CUDACC__
  int          blocks, depth;
  unsigned     awaited;
  struct Mail *mail; /* [blocks] */
#endif
} Crew;

/* What is left of a piece's workspace. Each thread has its own copy, and all take alike. */
typedef struct {
  SalvoIndex *next, *end;
} Room;

/* Neighbouring threads that share the edges of a vertex. */
typedef struct {
  int shift, lane;
} Lanes;

#ifdef __CUDACC__
#include "order/cuda/crew.cuh"
#else

#define CREW      static inline
#define CREW_STEP static

CREW int Rank(const Crew *crew)
{
  return 0;
}

CREW int Size(const Crew *crew)
{
  return 1;
}

CREW void Barrier(Crew *crew) {}

/* Makes at most that many crews, each of as many blocks as its work repays, and returns their count. Sync() of the larger crew ends
   them. */
CREW int Share(Crew *crew, int most, SalvoOffset work, Crew *own)
{
  *own = (Crew){.board = memset(crew->board + 1, 0, sizeof(Board))};
  return 1;
}

/* Memory in which this crew is faster. It has one user at a time. */
CREW Room Nearby(const Crew *crew)
{
  return (Room){NULL, NULL};
}

CREW Lanes LanesFor(const Crew *crew, const SalvoGraph *g, SalvoIndex vertices)
{
  return (Lanes){0, 0};
}

CREW SalvoIndex LaneSum(Lanes lanes, SalvoIndex value)
{
  return value;
}

CREW uint64_t LaneMax(Lanes lanes, uint64_t value)
{
  return value;
}

CREW void Increase(SalvoIndex *sum, SalvoIndex value)
{
  *sum += value;
}

/* The same where many threads have one sum. */
CREW void IncreaseCommon(SalvoIndex *sum, SalvoIndex value)
{
  *sum += value;
}

CREW SalvoIndex Increment(SalvoIndex *count)
{
  return (*count)++;
}

CREW void Raise(SalvoIndex *largest, SalvoIndex value)
{
  *largest = value > *largest ? value : *largest;
}

/* Writes value if the place holds expected. Returns what it held. */
CREW SalvoIndex Replace(SalvoIndex *place, SalvoIndex expected, SalvoIndex value)
{
  const SalvoIndex held = *place;

  *place = held == expected ? value : held;
  return held;
}

/* Sets a bit, and tells whether it was clear. */
CREW bool Mark(SalvoIndex *bits, SalvoIndex k)
{
  const uint32_t held = bits[k / 32], bit = 1u << k % 32;

  bits[k / 32] = (SalvoIndex)(held | bit);
  return !(held & bit);
}

/* For places that other threads use in the same phase. */
CREW void Store(SalvoIndex *place, SalvoIndex value)
{
  *place = value;
}

CREW SalvoIndex Peek(const SalvoIndex *place)
{
  return *place;
}

/* Replaces each item by the sum of those before it, and returns the sum of all. It is a phase of its own. */
CREW uint64_t Scan(Crew *crew, uint64_t *items, SalvoIndex count)
{
  uint64_t sum = 0;

  for (SalvoIndex k = 0; k < count; k++) {
    const uint64_t item = items[k];

    items[k] = sum;
    sum += item;
  }
  return sum;
}
#endif

#define FOR(k, count)            for (SalvoIndex k = Rank(crew); k < (count); k += Size(crew))
#define FOR_LANES(k, first, end) for (SalvoIndex k = (first) + (Rank(crew) >> lanes.shift); k < (end); k += Size(crew) >> lanes.shift)
#define FOR_LANE_EDGES(e, graph, v)                                                                                                        \
  for (SalvoIndex e = (graph).begin[v] + lanes.lane, end_ = (graph).end[v]; e < end_; e += 1 << lanes.shift)
#define FOR_EDGES(e, graph, v) for (SalvoIndex e = (graph).begin[v], end_ = (graph).end[v]; e < end_; e++)

CREW void Sync(Crew *crew)
{
  Barrier(crew);
  crew->phase = crew->phase == PHASES - 1 ? 0 : crew->phase + 1;
  FOR (k, TALLIES) crew->board->tally[crew->phase == PHASES - 1 ? 0 : crew->phase + 1][k] = 0;
}

CREW SalvoIndex *Tally(const Crew *crew, int which)
{
  return &crew->board->tally[crew->phase][which];
}

CREW SalvoIndex Total(const Crew *crew, int which)
{
  return crew->board->tally[crew->phase ? crew->phase - 1 : PHASES - 1][which];
}

CREW SalvoIndex Least(SalvoIndex a, SalvoIndex b)
{
  return a < b ? a : b;
}

CREW SalvoIndex Most(SalvoIndex a, SalvoIndex b)
{
  return a > b ? a : b;
}

/* Positive numbers order as their bits do. */
CREW int32_t BitsOf(float value)
{
  int32_t bits;

  memcpy(&bits, &value, sizeof(bits));
  return bits;
}

CREW uint32_t Chance(uint32_t a, uint32_t b)
{
  uint32_t bits = a * 0x9e3779b1u + b;

  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return bits ^ bits >> 16;
}

CREW SalvoIndex *Take(Room *room, SalvoOffset count)
{
  SalvoIndex *taken = room->next;

  room->next += count + count % 2;
  return taken;
}

/* Moves an array into room if it fits, with the first of its items. */
CREW void Relocate(Crew *crew, Room *room, SalvoIndex **array, SalvoIndex size, SalvoIndex kept)
{
  if (room->end - room->next < size) return;

  SalvoIndex *moved = Take(room, size);

  FOR (k, kept) moved[k] = (*array)[k];
  *array = moved;
}

/* One crew for this work. Tells whether this thread is in it. */
CREW bool Narrow(Crew *crew, SalvoOffset work, Crew *narrow)
{
  Share(crew, 1, work, narrow);
  return !narrow->number;
}
