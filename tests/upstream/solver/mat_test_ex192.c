/* PETSc's Schur complements, not linked with Salvo. */
#include "alias.h"

/* The program's file names begin with ${PETSC_DIR}, which PETSc expands to where it was installed. A bundle lies elsewhere. */
static PetscErrorCode OpenDataFile(MPI_Comm comm, const char *name, PetscFileMode mode, PetscViewer *viewer)
{
  char path[PETSC_MAX_PATH_LEN];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(path, sizeof path, "%s%s", getenv("PETSC_DIR"), name + strlen("${PETSC_DIR}")));
  PetscCall(PetscViewerBinaryOpen(comm, path, mode, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define PetscViewerBinaryOpen OpenDataFile
#include <mat/tests/ex192.c>

/*TEST

  testset:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    test:
      suffix: plain
      args: -solver 0 -symmetric_solve {{0 1}} -hermitian_solve {{0 1}} -replacement salvo
      args: -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: cuda_types
      requires: cuda
      args: -solver 0 -cuda_solve -symmetric_solve {{0 1}} -replacement salvo -mat_salvo_backend cuda

TEST*/
