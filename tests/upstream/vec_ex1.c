/* PETSc's own tour of the vector operations, unmodified and not linked with Salvo. */
#include <vec/vec/tutorials/ex1.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoVecUpdate
    output_file: output/empty.out
    nsize: {{1 2}}
    args: -vec_type cuda

TEST*/
