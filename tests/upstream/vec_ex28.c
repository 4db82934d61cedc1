/* PETSc's own test of split reductions, unmodified and not linked with Salvo. */
#include <vec/vec/tests/ex28.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoVecDot
    output_file: output/empty.out
    nsize: 3
    args: -vec_type cuda -splitreduction_async {{0 1}}

TEST*/
