/* Threads for short jobs that recur, such as copies. OpenMP's spin between their jobs and all meet at each one's end, so while a threaded
   BLAS has the cores, a job waits several time slices for one of them. These sleep, and a late one is not waited for. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <salvo/private/sys.h>

static struct {
  pthread_mutex_t lock;
  pthread_cond_t  wake;
  pthread_t       threads[SALVO_MOST_HELPERS];
  int             started; /* the caller is thread 0, and is not among them */
  bool            ending;

  SalvoPieceJob *job;
  void          *context;
  size_t         next, count;
  int            error;
  atomic_int     busy;
} team = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

/* Called with the lock, which it gives up during each piece. */
static void TakePieces(int thread)
{
  while (team.next < team.count) {
    const size_t piece = team.next++;

    team.busy++;
    pthread_mutex_unlock(&team.lock);

    const int error = team.job(team.context, piece, thread);

    pthread_mutex_lock(&team.lock);
    if (error) team.error = error;
    team.busy--;
  }
}

static void *Help(void *thread)
{
  pthread_mutex_lock(&team.lock);
  for (TakePieces((int)(intptr_t)thread); !team.ending; TakePieces((int)(intptr_t)thread)) pthread_cond_wait(&team.wake, &team.lock);
  pthread_mutex_unlock(&team.lock);
  return NULL;
}

static PetscErrorCode EndHelpers(void)
{
  pthread_mutex_lock(&team.lock);
  team.ending = true;
  pthread_cond_broadcast(&team.wake);
  pthread_mutex_unlock(&team.lock);
  while (team.started) pthread_join(team.threads[--team.started], NULL);
  team.ending = false;
  return PETSC_SUCCESS;
}

/* A helper that cannot be started leaves its pieces to the others. */
static void StartHelpers(int wanted)
{
  if (team.started >= wanted || (!team.started && PetscRegisterFinalize(EndHelpers))) return;
  while (team.started < wanted && !pthread_create(&team.threads[team.started], NULL, Help, (void *)(intptr_t)(team.started + 1)))
    team.started++;
}

int SalvoShareOut(size_t count, SalvoPieceJob *job, void *context)
{
  const int helpers = (int)PetscMin((size_t)PetscMin(SalvoThreads() - 1, SALVO_MOST_HELPERS), count ? count - 1 : 0);

  StartHelpers(helpers);
  pthread_mutex_lock(&team.lock);
  team.job = job;
  team.context = context;
  team.next = 0;
  team.count = count;
  team.error = 0;
  for (int k = 0; k < helpers; k++) pthread_cond_signal(&team.wake);
  TakePieces(0);
  pthread_mutex_unlock(&team.lock);
  while (team.busy) (void)sched_yield();
  return team.error;
}
