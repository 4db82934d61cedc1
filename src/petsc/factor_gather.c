/* Brings a parallel matrix and its right-hand sides to the first rank, and the solutions back. All of it passes through host memory, so
   MPI need not be GPU-aware. */
#include <petscsf.h>
#include "factor.h"

#define PIECE_ENTRIES (1 << 15) /* of the values that threads share out; one repays waking a thread */

typedef struct {
  PetscInt    *length, *column; /* [rows], [entries] */
  PetscScalar *values;          /* [entries] */
  PetscInt     entries;
} Rows;

struct SalvoGathering {
  Rows      own, all; /* all is the first rank's, and begins with its own columns and values; its lengths are summed into starts */
  PetscBool upper;    /* only that triangle is taken */
  PetscBool current;  /* the pattern in own has been gathered, and is the matrix's */
  PetscSF   entries;  /* of the other ranks */

  /* Where each of own's values lies in the MPIAIJ matrix last read: its place in the diagonal block, or the complement of that in the other. */
  PetscInt        *source;
  PetscObjectId    id; /* of that matrix, or 0 */
  PetscObjectState nonzeroState;

  Mat whole; /* on the arrays of all */

  struct {
    PetscLayout layout;
    PetscSF     sf;
  } operand[2];      /* b and x */
  PetscScalar *work; /* [2 width N] on the first rank */
  PetscInt     width;
};

static SalvoGathering *GatheringOf(Mat F)
{
  return ((Mat_Salvo *)F->data)->gathering;
}

static PetscBool IsFirst(Mat F)
{
  return !((Mat_Salvo *)F->data)->rank;
}

/* The roots are each rank's part of an array, and the leaves are all of it on the first rank. There is none for an empty array, whose
   null pointers MPI would refuse. */
static PetscErrorCode CreateSF(PetscLayout layout, PetscSF *sf)
{
  PetscFunctionBegin;
  *sf = NULL;
  if (!layout->N) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFCreate(layout->comm, sf));
  PetscCall(PetscSFSetGraphWithPattern(*sf, layout, PETSCSF_PATTERN_GATHER));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(PetscSF sf, MPI_Datatype unit, const void *part, void *all)
{
  PetscFunctionBegin;
  if (!sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFBcastWithMemTypeBegin(sf, unit, PETSC_MEMTYPE_HOST, part, PETSC_MEMTYPE_HOST, all, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, unit, part, all, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scatter(PetscSF sf, const PetscScalar *all, PetscScalar *part)
{
  PetscFunctionBegin;
  if (!sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFReduceWithMemTypeBegin(sf, MPIU_SCALAR, PETSC_MEMTYPE_HOST, all, PETSC_MEMTYPE_HOST, part, MPI_REPLACE));
  PetscCall(PetscSFReduceEnd(sf, MPIU_SCALAR, all, part, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RowsAllocate(Rows *rows)
{
  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(rows->entries, &rows->column));
  PetscCall(SalvoMallocDense(rows->entries, &rows->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RowsDestroy(Rows *rows)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(rows->length));
  PetscCall(PetscFree(rows->column));
  PetscCall(PetscFree(rows->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetPattern(SalvoGathering *g)
{
  PetscFunctionBegin;
  g->current = PETSC_FALSE;
  PetscCall(PetscSFDestroy(&g->entries));
  PetscCall(MatDestroy(&g->whole));
  PetscCall(PetscFree(g->source));
  if (g->own.column == g->all.column) g->own.column = NULL;
  if (g->own.values == g->all.values) g->own.values = NULL;
  PetscCall(RowsDestroy(&g->own));
  PetscCall(RowsDestroy(&g->all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts this rank's entries, and copies them if there are arrays for that. A pattern that is current is compared instead of copied, and
   the first row that differs ends the reading. */
static PetscErrorCode ReadRows(Mat A, SalvoGathering *g)
{
  const PetscBool compare = g->current;
  Rows           *own = &g->own;
  PetscInt        at = 0, stored[2] = {};
  PetscBool       aij;

  PetscFunctionBegin;
  PetscCall(MatGetRowUpperTriangular(A));
  for (PetscInt i = 0, row = A->rmap->rstart; i < A->rmap->n && g->current == compare; i++, row++) {
    const PetscInt    *column;
    const PetscScalar *values;
    PetscInt           count, skipped = 0;

    PetscCall(MatGetRow(A, row, &count, &column, &values));
    while (g->upper && skipped < count && column[skipped] < row) skipped++;
    if (compare && own->length[i] != count - skipped) g->current = PETSC_FALSE;
    else if (own->length) {
      own->length[i] = count - skipped;
      for (PetscInt k = 0, e = at - skipped; k < count; k++, e++) {
        const PetscInt source = column[k] >= A->cmap->rstart && column[k] < A->cmap->rend ? stored[0]++ : ~stored[1]++;

        if (k < skipped) continue;
        g->source[e] = source;
        if (compare && own->column[e] != column[k]) g->current = PETSC_FALSE;
        own->column[e] = column[k];
        own->values[e] = values[k];
      }
    }
    at += count - skipped;
    PetscCall(MatRestoreRow(A, row, &count, &column, &values));
  }
  PetscCall(MatRestoreRowUpperTriangular(A));
  own->entries = at;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &aij));
  g->id = aij ? ((PetscObject)A)->id : 0;
  PetscCall(MatGetNonzeroState(A, &g->nonzeroState));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const SalvoGathering *g;
  const PetscScalar    *stored[2]; /* the diagonal block's values, and the other's */
} Merger;

static int MergePiece(void *context, size_t piece)
{
  const Merger    m = *(const Merger *)context;
  const Rows      own = m.g->own;
  const PetscInt *source = m.g->source, begin = (PetscInt)piece * PIECE_ENTRIES;

  for (PetscInt e = begin; e < PetscMin(own.entries, begin + PIECE_ENTRIES); e++)
    own.values[e] = source[e] >= 0 ? m.stored[0][source[e]] : m.stored[1][~source[e]];
  return 0;
}

/* For a pattern that is current. An MPIAIJ matrix that has been read before need not be read by rows, which is several times slower. */
static PetscErrorCode ReadValues(Mat A, SalvoGathering *g)
{
  const size_t     pieces = PetscCeilInt(g->own.entries, PIECE_ENTRIES);
  Merger           merger = {.g = g};
  Mat              blocks[2];
  PetscObjectState state;

  PetscFunctionBegin;
  PetscCall(MatGetNonzeroState(A, &state));
  if (((PetscObject)A)->id != g->id || state != g->nonzeroState) {
    PetscCall(ReadRows(A, g));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  for (int k = 0; k < 2; k++) PetscCall(MatSeqAIJGetArrayRead(blocks[k], &merger.stored[k]));
  (void)SalvoShareOut(pieces, pieces, MergePiece, &merger);
  for (int k = 0; k < 2; k++) PetscCall(MatSeqAIJRestoreArrayRead(blocks[k], &merger.stored[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocatePattern(Mat F, void *A)
{
  SalvoGathering *g = GatheringOf(F);

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(((Mat)A)->rmap->n, &g->own.length));
  PetscCall(SalvoMallocDense(g->own.entries, &g->source));
  PetscCall(RowsAllocate(IsFirst(F) ? &g->all : &g->own));
  if (!IsFirst(F)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(F->rmap->N + 1, &g->all.length));
  g->own.column = g->all.column;
  g->own.values = g->all.values;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateWhole(Mat F, void *unused)
{
  SalvoGathering *g = GatheringOf(F);
  const PetscInt  n = F->rmap->N;
  PetscInt       *start = g->all.length;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) start[i + 1] += start[i];
  if (g->upper) PetscCall(MatCreateSeqSBAIJWithArrays(PETSC_COMM_SELF, 1, n, n, start, g->all.column, g->all.values, &g->whole));
  else PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, n, n, start, g->all.column, g->all.values, &g->whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the values read too, but not yet gathered. */
static PetscErrorCode GatherPattern(Mat F, Mat A)
{
  SalvoGathering *g = GatheringOf(F);
  MPI_Comm        comm = PetscObjectComm((PetscObject)F);
  PetscLayout     layout;
  PetscSF         rows;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_GatherPlan, 0, 0, 0, 0));
  PetscCall(ForgetPattern(g));
  PetscCall(ReadRows(A, g));

  PetscInt64 entries = g->own.entries;

  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &entries, 1, MPIU_INT64, MPI_SUM, comm));
  PetscCall(SalvoCheckSize(comm, A->rmap->N, entries, g->upper));
  g->all.entries = (PetscInt)entries;
  PetscCall(SalvoRunOnEach(F, AllocatePattern, A));
  PetscCall(ReadRows(A, g));
  PetscCall(CreateSF(A->rmap, &rows));
  PetscCall(Gather(rows, MPIU_INT, g->own.length, PetscSafePointerPlusOffset(g->all.length, 1)));
  PetscCall(PetscSFDestroy(&rows));
  PetscCall(PetscLayoutCreateFromSizes(comm, IsFirst(F) ? 0 : g->own.entries, PETSC_DETERMINE, 1, &layout));
  PetscCall(CreateSF(layout, &g->entries));
  PetscCall(PetscLayoutDestroy(&layout));
  PetscCall(Gather(g->entries, MPIU_INT, g->own.column, PetscSafePointerPlusOffset(g->all.column, g->own.entries)));
  PetscCall(SalvoRunOnFirst(F, CreateWhole, NULL, 0));
  g->current = PETSC_TRUE;
  PetscCall(PetscLogEventEnd(SALVO_GatherPlan, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* *whole belongs to F, and is NULL on all ranks but the first. While the pattern stays, so does that matrix, and only values move. */
PetscErrorCode SalvoGatherMatrix(Mat F, Mat A, Mat *whole)
{
  Mat_Salvo *salvo = F->data;
  PetscBool  upper, sameRows;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(SALVO_Gather, 0, 0, 0, 0));
  if (!salvo->gathering) PetscCall(PetscNew(&salvo->gathering));

  SalvoGathering *g = salvo->gathering;

  PetscCall(PetscLayoutCompare(A->rmap, F->rmap, &sameRows));
  PetscCheck(sameRows, PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_SIZ, "The matrix's rows are on other ranks than its factor's");
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPISBAIJ, &upper));
  upper = upper || (F->factortype == MAT_FACTOR_CHOLESKY && !SALVO_COMPLEX);
  g->current = g->current && g->upper == upper;
  g->upper = upper;
  if (g->current) PetscCall(ReadValues(A, g));

  int current = g->current;

  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &current, 1, MPI_INT, MPI_MIN, PetscObjectComm((PetscObject)F)));
  if (!current) PetscCall(GatherPattern(F, A));
  PetscCall(Gather(g->entries, MPIU_SCALAR, g->own.values, PetscSafePointerPlusOffset(g->all.values, g->own.entries)));
  *whole = g->whole;
  PetscCall(PetscLogEventEnd(SALVO_Gather, 0, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FollowLayout(SalvoGathering *g, int side, PetscLayout layout)
{
  PetscBool same = PETSC_FALSE;

  PetscFunctionBegin;
  if (g->operand[side].layout) PetscCall(PetscLayoutCompare(layout, g->operand[side].layout, &same));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLayoutReference(layout, &g->operand[side].layout));
  PetscCall(PetscSFDestroy(&g->operand[side].sf));
  PetscCall(CreateSF(layout, &g->operand[side].sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  int      kind;
  PetscInt columns;
} Pass;

/* Column j of b, or on side 1 of x. */
static PetscScalar *WorkColumn(Mat F, int side, PetscInt j)
{
  const SalvoGathering *g = GatheringOf(F);

  return PetscSafePointerPlusOffset(g->work, (size_t)(side * g->width + j) * F->rmap->N);
}

static PetscErrorCode AllocateWork(Mat F, void *pass)
{
  SalvoGathering *g = GatheringOf(F);

  PetscFunctionBegin;
  PetscCall(PetscFree(g->work));
  PetscCall(SalvoMallocDense(2 * (size_t)((Pass *)pass)->columns * F->rmap->N, &g->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePass(Mat F, void *context)
{
  const Pass *pass = context;

  return SalvoSolverSolve(((Mat_Salvo *)F->data)->solver, pass->kind, pass->columns,
                          (SalvoOperand){.data = WorkColumn(F, 0, 0), .ld = F->rmap->N},
                          (SalvoOperand){.data = WorkColumn(F, 1, 0), .ld = F->rmap->N});
}

/* b and x are this rank's rows, on the host. The first failure ends it. */
PetscErrorCode SalvoGatherSolve(Mat F, int kind, PetscInt columns, const PetscLayout layouts[2], SalvoOperand b, SalvoOperand x)
{
  SalvoGathering *g = GatheringOf(F);
  Pass            pass = {kind, PetscMin(columns, SALVO_SOLVE_COLUMNS)};

  PetscFunctionBegin;
  for (int side = 0; side < 2; side++) PetscCall(FollowLayout(g, side, layouts[side]));
  if (pass.columns > g->width) {
    g->width = 0;
    PetscCall(SalvoRunOnFirst(F, AllocateWork, &pass, 0));
    g->width = pass.columns;
  }
  for (PetscInt first = 0; first < columns; first += pass.columns) {
    pass.columns = PetscMin(pass.columns, columns - first);
    for (PetscInt j = 0; j < pass.columns; j++)
      PetscCall(Gather(g->operand[0].sf, MPIU_SCALAR, PetscSafePointerPlusOffset(b.data, (first + j) * b.ld), WorkColumn(F, 0, j)));
    PetscCall(SalvoRunOnFirst(F, SolvePass, &pass, 0));
    if (SalvoFactorFailure(F)) break;
    for (PetscInt j = 0; j < pass.columns; j++)
      PetscCall(Scatter(g->operand[1].sf, WorkColumn(F, 1, j), PetscSafePointerPlusOffset(x.data, (first + j) * x.ld)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoGatheringDestroy(SalvoGathering **gathering)
{
  SalvoGathering *g = *gathering;

  PetscFunctionBegin;
  if (!g) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ForgetPattern(g));
  for (int side = 0; side < 2; side++) {
    PetscCall(PetscLayoutDestroy(&g->operand[side].layout));
    PetscCall(PetscSFDestroy(&g->operand[side].sf));
  }
  PetscCall(PetscFree(g->work));
  PetscCall(PetscFree(*gathering));
  PetscFunctionReturn(PETSC_SUCCESS);
}
