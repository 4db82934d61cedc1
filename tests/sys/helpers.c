static const char help[] = "Shares jobs out among the helper threads.\n\n";

#include "check.h"
/* The library keeps these to itself. */
#include "sys/helpers.c"
#include "sys/threads.c"

enum { MOST_PIECES = 40 };

typedef struct {
  pthread_t  caller;
  int        visits[MOST_PIECES], failing;
  atomic_int helped;
} Tally;

static int Visit(void *context, size_t piece)
{
  Tally *tally = context;

  tally->helped += !pthread_equal(pthread_self(), tally->caller);
  (void)sched_yield();
  tally->visits[piece]++;
  return (int)piece == tally->failing ? 7 : 0;
}

static PetscErrorCode Pieces(void)
{
  int helped = 0;

  PetscFunctionBeginUser;
  omp_set_num_threads(SALVO_MOST_THREADS);
  for (int round = 0; round < 3000; round++) {
    const int count = (int)(Hash(round) % MOST_PIECES);
    Tally     tally = {pthread_self(), .failing = round % (2 * MOST_PIECES)};
    const int error = SalvoShareOut(count, round % 20, Visit, &tally);

    Describe("round %d", round);
    FOR_EACH(k, tally.visits) Expect(tally.visits[k] == ((int)k < count), "piece %d was done %d times", (int)k, tally.visits[k]);
    Expect(error == (tally.failing < count ? 7 : 0), "error %d", error);
    helped += tally.helped;
    /* Long enough for the helpers to fall asleep. */
    if (round % 100 == 0) PetscCall(PetscSleep(20 * LINGER));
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
