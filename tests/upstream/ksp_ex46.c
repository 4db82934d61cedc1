/* PETSc's own solve on a DMDA, unmodified and not linked with Salvo. */
#include <ksp/ksp/tutorials/ex46.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoVecProject
    output_file: output/empty.out
    args: -dm_mat_type aijcusparse -dm_vec_type cuda -random_exact_sol
    test:
      suffix: double
      requires: !single
    test:
      suffix: single
      requires: single
      env: SALVO_ROUNDING=1e-5

TEST*/
