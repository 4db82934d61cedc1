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

  # OpenMP's threads are still spinning when PetscFinalize() closes the plugin.
  test:
    suffix: unload
    env: OMP_WAIT_POLICY=active OMP_NUM_THREADS=2
    args: -dll_append ${SALVO_LIB} -n 100000 -ksp_type preonly -pc_type lu -pc_factor_mat_solver_type salvo -mat_salvo_backend host
    filter: sed "/^Norm of error/d"
    output_file: output/empty.out

TEST*/
