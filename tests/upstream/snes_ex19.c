/* PETSc's own driven cavity, unmodified and not linked with Salvo. */
#include <snes/tutorials/ex19.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoVecProject
    output_file: output/empty.out
    args: -dm_vec_type cuda -dm_mat_type aijcusparse -pc_type none -ksp_type fgmres -snes_monitor -snes_rtol 1.e-5
    test:
      suffix: double
      requires: !single
    test:
      suffix: single
      requires: single
      env: SALVO_ROUNDING=1e-5

TEST*/
