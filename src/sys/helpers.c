/* Threads for short jobs that recur, such as copies. OpenMP's spin between their jobs and all meet at each one's end, so while a threaded
   BLAS has the cores, a job waits several time slices for one of them. These sleep, and a late one is not waited for. They take no lock,
   since waiting for one would cost more than a piece does. */
#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <salvo/private/sys.h>

#define LINGER 2e-4 /* seconds for which a helper looks out for another job, about what waking it would cost */

static struct {
  pthread_t   threads[SALVO_MOST_THREADS - 1];
  int         started;
  atomic_int  calls, sleepers;
  atomic_bool ending;

  SalvoPieceJob *job;
  void          *context;
  long           count;
  atomic_long    unclaimed, unfinished;
  atomic_int     error;
} team;

/* The job stands until a piece that was claimed is finished. */
static void TakePieces(void)
{
  for (long left; (left = team.unclaimed--) > 0; team.unfinished--) {
    const int error = team.job(team.context, (size_t)(team.count - left));

    if (error) team.error = error;
  }
}

static void *Help(void *unused)
{
  for (int seen = team.calls; !team.ending; seen = team.calls) {
    TakePieces();
    for (const double until = omp_get_wtime() + LINGER; team.calls == seen && omp_get_wtime() < until;) (void)sched_yield();
    team.sleepers++;
    if (team.calls == seen) (void)syscall(SYS_futex, &team.calls, FUTEX_WAIT_PRIVATE, seen, NULL);
    team.sleepers--;
  }
  return NULL;
}

static void Call(int helpers)
{
  team.calls++;

  const int missing = helpers - (team.started - team.sleepers);

  if (missing > 0) (void)syscall(SYS_futex, &team.calls, FUTEX_WAKE_PRIVATE, missing);
}

static PetscErrorCode EndHelpers(void)
{
  team.ending = true;
  Call(team.started);
  while (team.started) pthread_join(team.threads[--team.started], NULL);
  team.ending = false;
  return PETSC_SUCCESS;
}

/* A helper that cannot be started leaves its pieces to the others. */
static void StartHelpers(int wanted)
{
  if (team.started >= wanted || (!team.started && PetscRegisterFinalize(EndHelpers))) return;
  while (team.started < wanted && !pthread_create(&team.threads[team.started], NULL, Help, NULL)) team.started++;
}

int SalvoShareOut(size_t count, size_t threads, SalvoPieceJob *job, void *context)
{
  const int helpers = threads > 1 ? (int)PetscMin(threads, (size_t)SalvoThreads()) - 1 : 0;

  team.job = job;
  team.context = context;
  team.error = 0;
  team.unfinished = team.count = (long)count;
  team.unclaimed = team.count;
  if (helpers) {
    Call(PetscMin(helpers, team.started));
    StartHelpers(helpers);
  }
  TakePieces();
  while (team.unfinished) (void)sched_yield();
  return team.error;
}
