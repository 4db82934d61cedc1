/* How many host threads a rank may use. */
#include <omp.h>
#include <salvo/private/sys.h>

/* A loop gets another thread for each of this many entries. With more, a short one gains little, and risks waiting for a thread that has no
   core. */
#define PARALLEL_ENTRIES 50000

static int shares = 1;

void SalvoThreadsActFor(int ranks)
{
  shares = ranks;
}

/* The ranks may all be on this node, and share the cores that this one sees. */
static int CoresOf(int count)
{
  int ranks = 1;

  (void)MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return omp_get_max_threads() * count / ranks;
}

PetscBool SalvoWaitersKeepCores(int ranks)
{
  return 4 * (ranks - 1) <= CoresOf(ranks);
}

int SalvoThreads(void)
{
  return PetscClipInterval(CoresOf(shares) - (SalvoWaitersKeepCores(shares) ? shares - 1 : 0), 1, SALVO_MOST_THREADS);
}

int SalvoThreadsFor(SalvoOffset entries)
{
  return entries > PARALLEL_ENTRIES ? (int)PetscMin(SalvoThreads(), 2 + entries / PARALLEL_ENTRIES) : 1;
}
