/* Runs of consecutive twins, which are most often the unknowns of a mesh's node. A graph of the runs is smaller by the square of their
   length, so they are found before it is built. */
#include "dissection.h"

/* For a symmetric pattern and order. runs stays empty if the order has pairs or no twins follow one another. */
PetscErrorCode SalvoRunsFind(const SalvoPattern *pattern, const SalvoOrder *order, SalvoRuns *runs)
{
  const SalvoIndex n = order->n;
  SalvoIndex       twins = 0;
  bool            *follows;

  PetscFunctionBegin;
  if (order->nodes < n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(n, &follows));
#pragma omp parallel for num_threads(SalvoThreadsFor(pattern->start[n])) reduction(+ : twins)
  for (SalvoIndex k = 0; k < n; k++) twins += follows[k] = k && SalvoRowsAreTwins(pattern, order->row[k - 1], order->row[k]);
  if (twins) {
    SalvoIndex *head;

    PetscCall(SalvoMallocDense(2 * (size_t)(n - twins) + 1, &runs->start));
    head = runs->start + n - twins + 1;
    for (SalvoIndex k = 0, run = 0; k < n; k++) {
      if (follows[k]) continue;
      runs->start[run] = k;
      head[run++] = order->row[k];
    }
    runs->start[n - twins] = n;
    runs->heads = (SalvoOrder){.n = n - twins, .nodes = n - twins, .start = order->start, .row = head, .column = head};
  }
  PetscCall(PetscFree(follows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns a sequence of the runs into one of their positions, in place. Frees runs. */
PetscErrorCode SalvoRunsExpand(SalvoRuns *runs, SalvoIndex *sequence)
{
  PetscFunctionBegin;
  if (!runs->start) PetscFunctionReturn(PETSC_SUCCESS);
  for (SalvoIndex k = runs->heads.n, to = runs->start[k]; k--;) {
    const SalvoIndex run = sequence[k];

    for (SalvoIndex position = runs->start[run + 1]; position-- > runs->start[run];) sequence[--to] = position;
  }
  PetscCall(PetscFree(runs->start));
  PetscFunctionReturn(PETSC_SUCCESS);
}
