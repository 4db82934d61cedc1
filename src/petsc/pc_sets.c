/* Turns PCSALVO's settings into sets of rows. */
#include "pc.h"

/* Rows by their global numbers. */
typedef struct {
  PetscInt count, *start, *row;
  bool    *core; /* not there for the overlap alone */
} Sets;

/* Consecutive rows: by a count, by the matrix's variable or fixed block size, or else all of the rank's. */
static PetscErrorCode CutRows(PC pc, Sets *sets)
{
  const PC_Salvo   *salvo = pc->data;
  const PetscLayout rows = pc->pmat->rmap;
  const PetscInt    bs = rows->bs, nodes = rows->n / bs, *sizes = NULL;

  PetscFunctionBegin;
  if (salvo->blockCount) {
    PetscInt total = salvo->blockCount;

    sets->count = PETSC_DECIDE;
    PetscCall(PetscSplitOwnership(rows->comm, &sets->count, &total));
    sets->count = PetscMax(sets->count, 1);
  } else {
    PetscCall(MatGetVariableBlockSizes(pc->pmat, &sets->count, &sizes));
    if (!sets->count) sets->count = bs > 1 ? nodes : 1, sizes = NULL;
  }
  PetscCall(PetscCalloc1(sets->count + 1, &sets->start));
  PetscCall(PetscMalloc1(rows->n, &sets->row));
  for (PetscInt k = 0; k < sets->count; k++)
    sets->start[k + 1] = sets->start[k] + (sizes ? sizes[k] : bs * (nodes / sets->count + (nodes % sets->count > k)));
  for (PetscInt i = 0; i < rows->n; i++) sets->row[i] = rows->rstart + i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sorts each set, and drops repeats. */
static PetscErrorCode ReadSets(PetscInt count, const IS *is, Sets *sets)
{
  PetscInt64      total = 0;
  PetscInt        size;
  const PetscInt *rows;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++, total += size) PetscCall(ISGetLocalSize(is[k], &size));
  PetscCheck(total < SALVO_MOST_ENTRIES, PETSC_COMM_SELF, PETSC_ERR_SUP, "The blocks have %" PetscInt64_FMT " rows; Salvo's limit is %d",
             total, SALVO_MOST_ENTRIES);
  sets->count = count;
  PetscCall(PetscCalloc1(count + 1, &sets->start));
  PetscCall(PetscMalloc1(total + 1, &sets->row));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(ISGetLocalSize(is[k], &size));
    PetscCall(ISGetIndices(is[k], &rows));
    PetscCall(PetscArraycpy(sets->row + sets->start[k], rows, size));
    PetscCall(ISRestoreIndices(is[k], &rows));
    PetscCall(PetscSortRemoveDupsInt(&size, sets->row + sets->start[k]));
    sets->start[k + 1] = sets->start[k] + size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeSets(Sets *sets)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(sets->start));
  PetscCall(PetscFree(sets->row));
  PetscCall(PetscFree(sets->core));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddOverlap(Mat A, PetscInt overlap, Sets *sets)
{
  Sets cores = *sets;
  IS  *is;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(cores.count, &is));
  for (PetscInt k = 0; k < cores.count; k++)
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, cores.start[k + 1] - cores.start[k], cores.row + cores.start[k], PETSC_COPY_VALUES, &is[k]));
  PetscCall(MatIncreaseOverlap(A, cores.count, is, overlap));
  PetscCall(ReadSets(cores.count, is, sets));
  PetscCall(PetscMalloc1(sets->start[sets->count], &sets->core));
  for (PetscInt k = 0; k < cores.count; k++) {
    for (PetscInt i = sets->start[k], next = cores.start[k]; i < sets->start[k + 1]; i++)
      next += sets->core[i] = next < cores.start[k + 1] && cores.row[next] == sets->row[i];
    PetscCall(ISDestroy(&is[k]));
  }
  PetscCall(PetscFree(is));
  PetscCall(FreeSets(&cores));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether any rank has a row outside this range of its own. */
static PetscErrorCode AnyOutside(MPI_Comm comm, const Sets *sets, PetscInt first, PetscInt end, PetscBool *any)
{
  PetscFunctionBegin;
  *any = PETSC_FALSE;
  for (PetscInt i = 0; i < sets->start[sets->count]; i++) *any = *any || sets->row[i] < first || sets->row[i] >= end;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, any, 1, MPI_C_BOOL, MPI_LOR, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NumberByReach(const Sets *global, SalvoIndex *local, IS *reach)
{
  const PetscInt total = global->start[global->count];
  PetscInt       size = total, *rows, at;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(total, &rows));
  PetscCall(PetscArraycpy(rows, global->row, total));
  PetscCall(PetscSortRemoveDupsInt(&size, rows));
  for (PetscInt i = 0; i < total; local[i++] = (SalvoIndex)at) PetscCall(PetscFindInt(global->row[i], size, rows, &at));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, size, rows, PETSC_OWN_POINTER, reach));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As in PCASM, the restricted form keeps the rows that are the rank's own and were in the set before its overlap. */
PetscErrorCode SalvoPCCreateSets(PC pc, SalvoRowSets *sets, IS *reached)
{
  const PC_Salvo   *salvo = pc->data;
  const PetscLayout own = pc->pmat->rmap;
  Sets              global = {};
  PetscBool         outside;

  PetscFunctionBegin;
  PetscCall(salvo->given ? ReadSets(salvo->givenCount, salvo->given, &global) : CutRows(pc, &global));
  PetscCall(AnyOutside(own->comm, &global, 0, own->N, &outside));
  if (outside) PetscCall(FreeSets(&global));
  PetscCheck(!outside, own->comm, PETSC_ERR_ARG_OUTOFRANGE, "A block has a row outside the matrix's %" PetscInt_FMT, own->N);
  if (salvo->overlap) PetscCall(AddOverlap(pc->pmat, salvo->overlap, &global));
  PetscCall(AnyOutside(own->comm, &global, own->rstart, own->rend, &outside));

  const PetscInt total = global.start[global.count];

  *sets = (SalvoRowSets){.count = (SalvoIndex)global.count};
  PetscCall(PetscMalloc1(global.count + 1, &sets->start));
  PetscCall(PetscMalloc1(total, &sets->row));
  if (!salvo->basic && (outside || global.core)) PetscCall(PetscMalloc1(total, &sets->kept));
  for (PetscInt k = 0; k <= global.count; k++) sets->start[k] = (SalvoIndex)global.start[k];
  for (PetscInt i = 0; i < total; i++) {
    sets->row[i] = (SalvoIndex)(global.row[i] - own->rstart);
    if (sets->kept) sets->kept[i] = global.row[i] >= own->rstart && global.row[i] < own->rend && (!global.core || global.core[i]);
  }
  *reached = NULL;
  if (outside) PetscCall(NumberByReach(&global, sets->row, reached));
  PetscCall(FreeSets(&global));
  PetscFunctionReturn(PETSC_SUCCESS);
}
