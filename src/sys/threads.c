/* How many host threads a rank may use. */
#include <omp.h>
#include <salvo/private/sys.h>

/* A loop over fewer entries than this is not worth waking threads for. */
#define PARALLEL_ENTRIES 50000

static int shares = 1;

void SalvoThreadsActFor(int ranks)
{
  shares = ranks;
}

/* The ranks may all be on this node, and share the cores that this one sees. A sleeping rank keeps one, or it would wake to find them all
   taken by threads that spin for a while after their loop. */
int SalvoThreads(void)
{
  int ranks = 1;

  (void)MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const int cores = omp_get_max_threads(), own = cores / ranks;

  return PetscClipInterval(PetscMax(own, cores * shares / ranks - (shares - 1)), 1, SALVO_MOST_THREADS);
}

int SalvoThreadsFor(SalvoOffset entries)
{
  return entries > PARALLEL_ENTRIES ? SalvoThreads() : 1;
}
