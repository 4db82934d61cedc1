/* Asks the kernel for huge pages, where it gives them only on request. */
#include <sys/mman.h>
#include <salvo/private/sys.h>

PetscErrorCode SalvoPreferHugePages(void *memory, size_t bytes)
{
  const size_t skipped = -(uintptr_t)memory % SALVO_HUGE_PAGE;

  if (bytes >= skipped + SALVO_HUGE_PAGE) (void)madvise((char *)memory + skipped, (bytes - skipped) & -SALVO_HUGE_PAGE, MADV_HUGEPAGE);
  return PETSC_SUCCESS;
}
