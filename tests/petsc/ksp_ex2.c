/* PETSc's own tutorial, unmodified and not linked with Salvo. Its exact solution is all ones, and it prints the error's norm. */
#include <ksp/ksp/tutorials/ex2.c>

/*TEST

  build:
    requires: examples

  testset:
    args: -dll_append ${SALVO_LIB} -m 40 -n 30 -ksp_type preonly -pc_factor_mat_solver_type salvo -ksp_view -log_view
    filter: awk -f ${SALVO_ROOT}/tests/petsc/plugin.awk
    test:
      suffix: host
      args: -mat_salvo_backend host -pc_type lu
    test:
      suffix: ranks
      nsize: 3
      args: -mat_salvo_backend host -pc_type lu
      output_file: output/ksp_ex2_host.out
    test:
      suffix: cuda
      args: -mat_salvo_backend cuda -pc_type lu
    test:
      suffix: cuda_types
      requires: cuda
      args: -mat_salvo_backend cuda -pc_type lu -mat_type aijcusparse -vec_type cuda
      output_file: output/ksp_ex2_cuda.out

  test:
    suffix: help
    args: -dll_append ${SALVO_LIB} -pc_type lu -pc_factor_mat_solver_type salvo -mat_salvo_backend host -help
    filter: grep -oE "^ *-mat_salvo_(backend|memory_limit|null_pivots)" | sort -u

  test:
    suffix: no_gpu
    requires: !gpu
    args: -dll_append ${SALVO_LIB} -m 200 -n 200 -ksp_type preonly -pc_type cholesky -pc_factor_mat_solver_type salvo -ksp_view
    filter: grep -cE "back end: host .(no GPU was found|Salvo was built without nvcc)"

  test:
    suffix: auto
    requires: gpu
    args: -dll_append ${SALVO_LIB} -m 200 -n 200 -ksp_type preonly -pc_type cholesky -pc_factor_mat_solver_type salvo -ksp_view
    filter: grep -o "back end: [a-z]*"

TEST*/
