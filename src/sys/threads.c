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

/* The ranks may all be on this node, and share the cores that this one sees. */
int SalvoThreads(void)
{
  int ranks = 1;

  (void)MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return PetscClipInterval(omp_get_max_threads() * shares / ranks, 1, SALVO_MOST_THREADS);
}

int SalvoThreadsFor(SalvoOffset entries)
{
  return entries > PARALLEL_ENTRIES ? SalvoThreads() : 1;
}
