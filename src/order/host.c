/* Runs the nested dissection on the host's threads, each of which is a crew. */
#include <omp.h>
#include "dissection.h"
#include "shared/split.h"

/* A piece of this many vertices is worth another thread's while. */
#define TASK_VERTICES 1000

/* Threads may not call PETSc, so they use the C library's memory. */
typedef struct {
  SalvoIndex *data;
  SalvoOffset size;
} Workspace;

typedef struct {
  const SalvoDissection *d;
  SalvoUncut            *uncut;
  Workspace              workspaces[SALVO_MOST_THREADS];
  bool                   failed;
} Shared;

static bool SplitHere(Shared *shared, SalvoPiece piece, SalvoPiece sides[SALVO_SIDES])
{
  Workspace *room = &shared->workspaces[omp_get_thread_num()];
  Board      boards[DEPTHS] = {};

  if (room->size < SalvoPieceRoom(&piece)) {
    free(room->data);
    room->data = malloc(SalvoPieceRoom(&piece) * sizeof(SalvoIndex));
    room->size = room->data ? SalvoPieceRoom(&piece) : 0;
  }
  if (room->data) Split(&(Crew){.board = boards}, shared->d, piece, room->data, sides);
  return room->data;
}

static void Order(Shared *shared, SalvoPiece piece);

/* A task with an if clause would crash in LLVM's runtime, which conda may install as libgomp. */
static void HandOff(Shared *shared, SalvoPiece piece)
{
#pragma omp task firstprivate(piece)
  Order(shared, piece);
}

static void Order(Shared *shared, SalvoPiece piece)
{
  SalvoPiece sides[SALVO_SIDES];
  SalvoIndex k;

  if (piece.kind == SALVO_PIECE_EMPTY) return;
  if (piece.kind == SALVO_PIECE_LEAF) {
    Leaf leaf;

    OrderLeafPiece(shared->d, &piece, &leaf);
  } else if (piece.kind == SALVO_PIECE_UNCUT) {
#pragma omp atomic capture
    k = shared->uncut->count++;
    shared->uncut->pieces[k] = piece;
  } else if (SplitHere(shared, piece, sides)) {
    for (k = 0; k < SALVO_SIDES; k++)
      (sides[k].kind == SALVO_PIECE_OPEN && sides[k].n >= TASK_VERTICES ? HandOff : Order)(shared, sides[k]);
  } else {
#pragma omp atomic write
    shared->failed = true;
  }
}

PetscErrorCode SalvoDissectOnHost(SalvoDissection *d, SalvoUncut *uncut)
{
  Shared       shared = {.d = d, .uncut = uncut};
  const size_t size = SalvoStoresPlace(d, NULL);
  SalvoIndex  *stores;

  PetscFunctionBegin;
  PetscCall(SalvoMallocDense(size, &stores));
  SalvoStoresPlace(d, stores);
#pragma omp parallel num_threads(d->whole.n >= 4 * TASK_VERTICES ? PetscMin(SalvoThreads(), d->whole.n / TASK_VERTICES) : 1)
#pragma omp single
  Order(&shared, SalvoWholePiece(&d->whole));
  for (int t = 0; t < SALVO_MOST_THREADS; t++) free(shared.workspaces[t].data);
  PetscCall(PetscFree(stores));
  PetscCheck(!shared.failed, PETSC_COMM_SELF, PETSC_ERR_MEM, "The nested dissection ran out of memory");
  PetscFunctionReturn(PETSC_SUCCESS);
}
