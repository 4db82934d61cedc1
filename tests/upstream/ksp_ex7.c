/* PETSc's own block Jacobi tutorial, unmodified and not linked with Salvo. */
#include <ksp/ksp/tutorials/ex7.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoSpMV
    output_file: output/empty.out
    nsize: {{1 2}}
    args: -mat_type aijcusparse -ksp_monitor
    test:
      suffix: double
      requires: !single
    test:
      suffix: single
      requires: single
      env: SALVO_ROUNDING=1e-5

TEST*/
