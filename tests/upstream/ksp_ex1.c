/* PETSc's own tridiagonal solve, unmodified and not linked with Salvo. */
#include <ksp/ksp/tutorials/ex1.c>

/*TEST

  build:
    requires: examples

  testset:
    requires: cuda
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoSpMV
    output_file: output/empty.out
    args: -mat_type aijcusparse -vec_type cuda -pc_type sor -pc_sor_symmetric -ksp_monitor -ksp_view
    args: -ksp_orthogonalization_cgs_refinement_type refine_always
    test:
      suffix: double
      requires: !single
    test:
      suffix: single
      requires: single
      env: SALVO_ROUNDING=1e-5

TEST*/
