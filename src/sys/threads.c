/* How many host threads a rank may use. */
#include <omp.h>
#include <salvo/private/sys.h>

/* The ranks may all be on this node, and share the cores that this one sees. */
int SalvoThreads(void)
{
  int ranks = 1;

  (void)MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return PetscClipInterval(omp_get_max_threads() / ranks, 1, SALVO_MOST_THREADS);
}
