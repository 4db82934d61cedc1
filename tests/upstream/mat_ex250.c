/* PETSc's own test of products of matrices, unmodified and not linked with Salvo. */
#include <mat/tests/ex250.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py
    output_file: output/empty.out
    nsize: {{1 3 4}separate output}
    args: -mat_type aijcusparse

TEST*/
