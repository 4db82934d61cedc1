/* Lays out one arena. Factors fill it from the bottom in the order they are written; contribution blocks borrow, by lifetime,
   what the factors have not yet reached. */
#include <salvo/private/symbolic.h>

/* Ending a stage drains the GPU, so it waits until the blocks it frees come to this share of the factors, and to this many entries. */
#define STAGE_SHARE   0.12
#define STAGE_ENTRIES (1 << 21)

/* A level is cut only into parts that each keep the GPU busy: this many tiles, a long update counting as several. */
#define STAGE_TILES 12000

/* Those three are halved, up to this many times, while the blocks and A reach further past the factors than this share of them. */
#define HALVINGS    3
#define SPARE_SHARE 0.32

#define LINE 16 /* entries in 128 bytes */

/* The blocks written in one stage and read in another share a lifetime, and are placed as one. */
typedef struct {
  SalvoIndex  birth, death;
  SalvoOffset size, offset;
  SalvoIndex  number;
} Lot;

static SalvoOffset RoundUp(SalvoOffset offset, SalvoOffset unit)
{
  return (offset + unit - 1) / unit * unit;
}

static SalvoOffset BlockSize(const SalvoPlan *plan, const SalvoFront *front)
{
  return SalvoBlockColumn(front->borderRows, front->borderRows, plan->symmetric) + (plan->symmetric ? front->borderRows : 0);
}

/* written[stage] is the end of the factors after that stage. */
static void PlaceFactors(SalvoPlan *plan, SalvoOffset *written)
{
  SalvoOffset end = 0;

  for (SalvoIndex k = 0; k < plan->frontCount; k++) {
    const SalvoFront *front = &plan->fronts[plan->sequence[k]];

    for (SalvoStrip *strip = plan->strips + front->strip; strip < plan->strips + front->strip + front->strips; strip++) {
      strip->offset = SalvoStripStride(*strip) % LINE ? end : RoundUp(end, LINE);
      end = SalvoStripOffset(*strip, front->pivots, SalvoPlanSides(plan));
    }
    written[front->stage] = RoundUp(end, LINE);
  }
  plan->arenaSize = plan->factorSize = RoundUp(end, LINE);
}

static double Work(const SalvoPlan *plan, const SalvoFront *front)
{
  return 0.5 * SalvoPlanSides(plan) * front->strips * front->strips * (1 + front->pivots / 128.0);
}

static PetscErrorCode CutStages(SalvoPlan *plan, double fraction)
{
  const double enough = fraction * PetscMax(STAGE_SHARE * plan->nonzeros, STAGE_ENTRIES), busy = fraction * STAGE_TILES;
  double      *consumed, freed = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(plan->frontCount, &consumed));
  plan->stageCount = 0;
  for (const SalvoFront *front = plan->fronts; front < plan->fronts + plan->frontCount; front++) {
    if (front->parent >= 0) consumed[front->parent] += (double)BlockSize(plan, front);
  }
  for (SalvoIndex level = 0; level < plan->levels; level++) {
    const SalvoIndex *batch = plan->sequence + plan->levelStart[level], count = plan->levelStart[level + 1] - plan->levelStart[level];
    double            behind = 0, ahead = 0;

    for (SalvoIndex k = 0; k < count; k++) ahead += Work(plan, &plan->fronts[batch[k]]);
    for (SalvoIndex k = 0; k < count; k++) {
      SalvoFront     *front = &plan->fronts[batch[k]];
      const PetscBool mayCut = !k || (behind >= busy && ahead >= busy);

      if (!plan->stageCount || front->tile != plan->stages[plan->stageCount - 1].tile || (mayCut && freed > enough)) {
        plan->stages[plan->stageCount++] = (SalvoStage){.tile = front->tile};
        freed = behind = 0;
      }
      front->stage = plan->stageCount - 1;
      freed += consumed[batch[k]];
      behind += Work(plan, front);
      ahead -= Work(plan, front);
    }
  }
  PetscCall(PetscFree(consumed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets each front's block relative to its lot. Fronts come by birth, so the latest lot with the same death is the only candidate. */
static PetscErrorCode FillLots(SalvoPlan *plan, Lot *lots, SalvoIndex *count, SalvoIndex *lotOf)
{
  SalvoIndex *latest;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->stageCount, &latest));
  for (SalvoIndex s = 0; s < plan->stageCount; s++) latest[s] = -1;
  for (SalvoIndex k = 0; k < plan->frontCount; k++) {
    SalvoFront *front = &plan->fronts[plan->sequence[k]];

    if (front->parent < 0) continue;
    const SalvoIndex birth = front->stage, death = plan->fronts[front->parent].stage;

    if (latest[death] < 0 || lots[latest[death]].birth != birth) {
      lots[*count] = (Lot){.birth = birth, .death = death, .number = *count};
      latest[death] = (*count)++;
    }
    lotOf[plan->sequence[k]] = latest[death];
    front->block = lots[latest[death]].size;
    lots[latest[death]].size += BlockSize(plan, front);
  }
  PetscCall(PetscFree(latest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int LargerFirst(const void *left, const void *right)
{
  const Lot *a = left, *b = right;

  return a->size != b->size ? (a->size < b->size ? 1 : -1) : a->number - b->number;
}

/* First fit, largest first. The lots already placed are kept sorted by offset. floors[stage] is the end of the factors after it. */
static void PlaceLots(Lot *lots, SalvoIndex count, const SalvoOffset *floors)
{
  if (count) qsort(lots, count, sizeof(*lots), LargerFirst);
  for (SalvoIndex placed = 0; placed < count; placed++) {
    Lot        lot = lots[placed];
    SalvoIndex k;

    lot.offset = floors[lot.death];
    for (k = 0; k < placed && lots[k].offset < lot.offset + lot.size; k++) {
      if (lots[k].birth <= lot.death && lot.birth <= lots[k].death) lot.offset = PetscMax(lot.offset, lots[k].offset + lots[k].size);
    }
    for (k = placed; k > 0 && lots[k - 1].offset > lot.offset; k--) lots[k] = lots[k - 1];
    lots[k] = lot;
  }
}

static PetscErrorCode LayOut(SalvoPlan *plan)
{
  SalvoOffset *floors, *offsets;
  SalvoIndex  *lotOf, count = 0;
  Lot         *lots;

  PetscFunctionBegin;
  PetscCall(PetscMalloc4(plan->stageCount, &floors, plan->frontCount, &lots, plan->frontCount, &offsets, plan->frontCount, &lotOf));
  PlaceFactors(plan, floors);
  PetscCall(FillLots(plan, lots, &count, lotOf));
  PlaceLots(lots, count, floors);
  for (SalvoIndex k = 0; k < count; k++) {
    offsets[lots[k].number] = lots[k].offset;
    plan->arenaSize = PetscMax(plan->arenaSize, lots[k].offset + lots[k].size);
  }
  for (SalvoIndex f = 0; f < plan->frontCount; f++) {
    if (plan->fronts[f].parent >= 0) plan->fronts[f].block += offsets[lotOf[f]];
  }
  PetscCall(PetscFree4(floors, lots, offsets, lotOf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The scaled entries of A lie above the blocks. Once both are dead, their room serves a solve with one right-hand side. */
PetscErrorCode SalvoPlanMemory(const SalvoPattern *pattern, SalvoPlan *plan)
{
  const SalvoOffset entries = pattern->start[pattern->n], assembled = plan->symmetric ? (entries + pattern->n) / 2 : entries;
  const double      spare = PetscMax(SPARE_SHARE * plan->nonzeros - (double)entries, STAGE_ENTRIES);

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(plan->frontCount, &plan->stages));
  for (int halvings = 0; !halvings || (halvings <= HALVINGS && (double)(plan->arenaSize - plan->factorSize) > spare); halvings++) {
    PetscCall(CutStages(plan, 1.0 / (1 << halvings)));
    PetscCall(LayOut(plan));
  }
  plan->arenaSize = PetscMax(plan->arenaSize + assembled, plan->factorSize + plan->slots + pattern->n + 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}
