static const char help[] = "Shares jobs out among the helper threads.\n\n";

#include <omp.h>
#include "check.h"
/* The library keeps these to itself. */
#include "sys/helpers.c"
#include "sys/threads.c"

enum { MOST_PIECES = 40 };

typedef struct {
  int        visits[MOST_PIECES], failing;
  atomic_int inside[1 + SALVO_MOST_HELPERS], clashes, helped;
} Tally;

static int Visit(void *context, size_t piece, int thread)
{
  Tally *tally = context;

  tally->clashes += tally->inside[thread]++;
  tally->helped += thread > 0;
  (void)sched_yield();
  tally->visits[piece]++;
  tally->inside[thread]--;
  return (int)piece == tally->failing ? 7 : 0;
}

static PetscErrorCode Pieces(void)
{
  int helped = 0;

  PetscFunctionBeginUser;
  omp_set_num_threads(SALVO_MOST_THREADS);
  for (int round = 0; round < 3000; round++) {
    const int count = (int)(Hash(round) % MOST_PIECES);
    Tally     tally = {.failing = round % (2 * MOST_PIECES)};
    const int error = SalvoShareOut(count, Visit, &tally);

    Describe("round %d", round);
    FOR_EACH(k, tally.visits) Expect(tally.visits[k] == ((int)k < count), "piece %d was done %d times", (int)k, tally.visits[k]);
    Expect(error == (tally.failing < count ? 7 : 0) && !tally.clashes, "error %d, and %d clashes of threads' numbers", error,
           tally.clashes);
    helped += tally.helped;
  }
  Expect(helped, "no helper ever ran");
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"pieces", Pieces}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:

TEST*/
