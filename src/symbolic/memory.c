/* Lays out one arena. Factors fill it from the bottom in the order they are written; contribution blocks borrow, by lifetime,
   what the factors have not yet reached. */
#include "planner.h"

/* The blocks and A may reach this share of the factors' entries past them, or for a small matrix this many entries. */
#define SPARE_SHARE   0.26
#define SPARE_ENTRIES (1 << 22)

/* Ending a stage drains the GPU, so it must free at least this share of the factors. A level is cut only into parts that each keep the
   GPU busy: this many tiles, a long update counting as several. */
#define STAGE_SHARE 0.015
#define STAGE_TILES 1500

/* Gaps between the blocks are made up for by shorter stages: the room that they are cut for shrinks by this share of the factors at a time. */
#define ROOM_SHARE 0.04

#define LINE  16 /* entries in 128 bytes */
#define AHEAD 8  /* fronts whose strips are fetched ahead */

/* Blocks that are written in one period and read in another share a lifetime, and are placed as one. */
typedef struct {
  SalvoIndex  birth, death;
  SalvoOffset size, offset;
  SalvoIndex  within; /* the lot of longer periods that holds this one, in which offset counts */
} Lot;

/* A place in the sequence where a stage may begin, with the entries of all the fronts before it. */
typedef struct {
  SalvoIndex  at, stage;
  SalvoOffset factors, blocks, consumed; /* written, written, and read for the last time */
} Mark;

typedef struct {
  SalvoPlan  *plan;
  Mark       *marks;  /* [markCount + 1] */
  Lot        *blocks; /* [fronts] in the sequence; a period runs from a mark to the next */
  Lot        *parts;  /* [partCount] those pooled, by the same periods */
  Lot        *lots;   /* those pooled in turn; a period is a stage */
  Lot       **placed;
  SalvoIndex *latest; /* by period: the last pool that dies in it */
  SalvoIndex  markCount, partCount;
} Layout;

static SalvoOffset RoundUp(SalvoOffset offset, SalvoOffset unit)
{
  return (offset + unit - 1) / unit * unit;
}

static SalvoOffset BlockSize(const SalvoPlan *plan, const SalvoFront *front)
{
  return SalvoBlockColumn(front->borderRows, front->borderRows, plan->symmetric) + (plan->symmetric ? front->borderRows : 0);
}

static double Work(const SalvoPlan *plan, const SalvoFront *front)
{
  return 0.5 * SalvoPlanSides(plan) * front->strips * front->strips * (1 + front->pivots / 128.0);
}

static void PlaceFront(SalvoPlan *plan, const SalvoFront *front, SalvoOffset *end)
{
  for (SalvoStrip *strip = plan->strips + front->strip; strip < plan->strips + front->strip + front->strips; strip++) {
    strip->offset = SalvoStripStride(*strip) % LINE ? *end : RoundUp(*end, LINE);
    *end = SalvoStripOffset(*strip, front->pivots, SalvoPlanSides(plan));
  }
}

/* Each level begins with a mark. For now a front's stage is its mark. */
static void PlaceFactors(Layout *l)
{
  SalvoPlan *plan = l->plan;
  Mark       now = {};

  for (SalvoIndex level = 0; level < plan->levels; level++) {
    double behind = 0, ahead = 0;

    for (SalvoIndex k = now.at; k < plan->levelStart[level + 1]; k++) ahead += Work(plan, &plan->fronts[plan->sequence[k]]);
    for (; now.at < plan->levelStart[level + 1]; now.at++) {
      SalvoFront *front = &plan->fronts[plan->sequence[now.at]];

      if (now.at == plan->levelStart[level] || (behind >= STAGE_TILES && ahead >= STAGE_TILES)) {
        now.stage = l->markCount++;
        l->marks[now.stage] = now;
        behind = 0;
      }
      if (now.at + AHEAD < plan->frontCount) __builtin_prefetch(plan->strips + plan->fronts[plan->sequence[now.at + AHEAD]].strip, 1);
      PlaceFront(plan, front, &now.factors);
      front->stage = now.stage;
      now.blocks += BlockSize(plan, front);
      behind += Work(plan, front);
      ahead -= Work(plan, front);
    }
  }
  l->marks[l->markCount] = now;
  plan->factorSize = RoundUp(now.factors, LINE);
}

/* Pools items by the marks' stages, and returns the number of pools. Items come by birth, so the latest pool with the same death is the
   only candidate. */
static SalvoIndex Pool(const Layout *l, Lot *items, SalvoIndex count, Lot *pools)
{
  SalvoIndex made = 0;

  for (SalvoIndex m = 0; m < l->markCount; m++) l->latest[m] = -1;
  for (Lot *item = items; item < items + count; item++) {
    const SalvoIndex birth = l->marks[item->birth].stage, death = l->marks[item->death].stage;

    if (l->latest[death] < 0 || pools[l->latest[death]].birth != birth)
      pools[l->latest[death] = made++] = (Lot){.birth = birth, .death = death};
    item->within = l->latest[death];
    item->offset = pools[item->within].size;
    pools[item->within].size += item->size;
  }
  return made;
}

static void PoolBlocks(Layout *l, int threads)
{
  const SalvoPlan *plan = l->plan;

#pragma omp parallel for num_threads(threads)
  for (SalvoIndex k = 0; k < plan->frontCount; k++) {
    const SalvoFront *front = &plan->fronts[plan->sequence[k]], *parent = front->parent < 0 ? front : &plan->fronts[front->parent];

    l->blocks[k] = (Lot){.birth = front->stage, .death = parent->stage, .size = BlockSize(plan, front)};
  }
  l->partCount = Pool(l, l->blocks, plan->frontCount, l->parts);
  for (const Lot *part = l->parts; part < l->parts + l->partCount; part++) l->marks[part->death + 1].consumed += part->size;
  for (SalvoIndex m = 0; m < l->markCount; m++) l->marks[m + 1].consumed += l->marks[m].consumed;
}

/* Stages are as long as the room would allow without gaps. One ends rather before a level than inside it, whose chains would then run
   one after another. For now a stage's first and count are in marks. */
static void CutStages(const Layout *l, SalvoOffset room)
{
  SalvoPlan *plan = l->plan;

  plan->stageCount = 0;
  for (Mark *mark = l->marks, *begin = NULL; mark < l->marks + l->markCount; mark++) {
    const SalvoFront *front = &plan->fronts[plan->sequence[mark->at]];
    const Mark       *end = mark + 1;

    while (mark->at == plan->levelStart[front->level] && end->at < plan->levelStart[front->level + 1]) end++;
    if (!begin || front->tile != plan->stages[plan->stageCount - 1].tile ||
        (end->factors + end->blocks - begin->consumed > room &&
         (double)(mark->consumed - begin->consumed) > STAGE_SHARE * plan->nonzeros)) {
      plan->stages[plan->stageCount++] = (SalvoStage){(SalvoIndex)(mark - l->marks), 0, front->tile};
      begin = mark;
    }
    mark->stage = plan->stageCount - 1;
    plan->stages[mark->stage].count++;
  }
}

static int LargerFirst(const void *left, const void *right)
{
  const Lot *a = *(Lot *const *)left, *b = *(Lot *const *)right;

  return a->size != b->size ? (a->size < b->size ? 1 : -1) : (int)(a - b);
}

static int LaterFirst(const void *left, const void *right)
{
  const Lot *a = *(Lot *const *)left, *b = *(Lot *const *)right;

  return a->death != b->death ? b->death - a->death : LargerFirst(left, right);
}

/* First fit, above the factors that are written by a lot's death. Neither order of the lots is always the better. Those already placed
   are kept sorted by offset. Returns the end of the highest. */
static SalvoOffset LayOut(const Layout *l, SalvoOffset room, bool laterFirst)
{
  SalvoOffset end = l->plan->factorSize;
  Lot       **placed = l->placed;

  CutStages(l, room);

  const SalvoIndex count = Pool(l, l->parts, l->partCount, l->lots);

  for (SalvoIndex k = 0; k < count; k++) placed[k] = &l->lots[k];
  if (count) qsort(placed, count, sizeof(*placed), laterFirst ? LaterFirst : LargerFirst);
  for (SalvoIndex done = 0, k; done < count; done++) {
    Lot             *lot = placed[done];
    const SalvoStage last = l->plan->stages[lot->death];

    lot->offset = l->plan->detached ? l->plan->factorSize : RoundUp(l->marks[last.first + last.count].factors, LINE);
    for (k = 0; k < done && placed[k]->offset < lot->offset + lot->size; k++) {
      if (placed[k]->birth <= lot->death && lot->birth <= placed[k]->death)
        lot->offset = PetscMax(lot->offset, placed[k]->offset + placed[k]->size);
    }
    for (k = done; k > 0 && placed[k - 1]->offset > lot->offset; k--) placed[k] = placed[k - 1];
    placed[k] = lot;
    end = PetscMax(end, lot->offset + lot->size);
  }
  return end;
}

/* Takes the longest stages that end within the aim, or else about as low as the shortest do. */
static SalvoOffset LayOutWithin(const Layout *l, SalvoOffset aim)
{
  const SalvoOffset step = (SalvoOffset)(ROOM_SHARE * l->plan->nonzeros) + 1, larger = LayOut(l, 0, false), later = LayOut(l, 0, true);

  aim = PetscMax(aim, PetscMin(larger, later) + step / 2);
  for (SalvoOffset room = aim;; room -= step) {
    for (int laterFirst = 0; laterFirst < 2; laterFirst++) {
      const SalvoOffset end = LayOut(l, room, laterFirst);

      if (end <= aim) return end;
    }
  }
}

/* The scaled entries of A lie above the blocks. Once both are dead, their room serves a solve with one right-hand side. A small matrix
   whose blocks all fit above its factors keeps them there, so that it can share that room with others. */
PetscErrorCode SalvoPlanMemory(const SalvoPlanner *p)
{
  SalvoPlan        *plan = p->plan;
  const SalvoOffset workspace = (SalvoOffset)plan->slots + plan->order.n + 1;
  const SalvoOffset spare = (SalvoOffset)PetscMax(SPARE_SHARE * plan->nonzeros, SalvoLavishness(plan->order.n) * SPARE_ENTRIES);
  const SalvoIndex  fronts = plan->frontCount;
  Layout            l = {.plan = plan};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(fronts, &plan->stages));
  PetscCall(PetscMalloc5(fronts + 1, &l.marks, fronts, &l.parts, fronts, &l.lots, fronts, &l.placed, fronts, &l.latest));
  PetscCall(SalvoMallocDense(fronts, &l.blocks));
  PlaceFactors(&l);
  PoolBlocks(&l, p->threads);

  const SalvoOffset aim = plan->factorSize + PetscMax(spare, workspace) - plan->entryCount;

  plan->detached = spare <= SPARE_ENTRIES && plan->factorSize + l.marks[l.markCount].blocks <= aim;
  plan->arenaSize = (plan->detached ? LayOut(&l, aim, false) : LayOutWithin(&l, aim)) + plan->entryCount;
  plan->arenaSize = PetscMax(plan->arenaSize, plan->factorSize + workspace);
#pragma omp parallel for num_threads(p->threads)
  for (SalvoIndex k = 0; k < fronts; k++) {
    SalvoFront *front = &plan->fronts[plan->sequence[k]];
    const Lot  *block = &l.blocks[k], *part = &l.parts[block->within];

    front->stage = l.marks[block->birth].stage;
    front->block = l.lots[part->within].offset + part->offset + block->offset;
  }
#pragma omp parallel for num_threads(p->threads)
  for (SalvoIndex c = 0; c < plan->childCount; c++) plan->children[c].block = plan->fronts[plan->children[c].front].block;
  PetscCall(PetscFree5(l.marks, l.parts, l.lots, l.placed, l.latest));
  PetscCall(PetscFree(l.blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}
