/* PETSc's own test of placed arrays, unmodified and not linked with Salvo. */
#include <vec/vec/tests/ex60.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py
    output_file: output/empty.out
    args: -vec_type cuda

TEST*/
