/* PETSc's own test of every form of product, unmodified and not linked with Salvo. */
#include <mat/tests/ex5.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoSpMV
    output_file: output/empty.out
    nsize: {{1 3}}
    args: -mat_type mpiaijcusparse -vec_type cuda -test_diagonalscale

TEST*/
