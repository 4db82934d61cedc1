/* PETSc's driven cavity, unmodified and not linked with Salvo. Newton's method takes two steps only if its systems are solved exactly. */
#include <snes/tutorials/ex19.c>

/*TEST

  build:
    requires: examples

  testset:
    args: -dll_append ${SALVO_LIB} -da_refine 3 -ksp_type preonly -pc_type lu -pc_factor_mat_solver_type salvo -snes_view -log_view
    filter: awk -f ${SALVO_ROOT}/tests/petsc/plugin.awk
    test:
      suffix: host
      args: -mat_salvo_backend host
    test:
      suffix: cuda
      args: -mat_salvo_backend cuda
    test:
      suffix: cuda_types
      requires: cuda
      args: -mat_salvo_backend cuda -dm_mat_type aijcusparse -dm_vec_type cuda
      output_file: output/snes_ex19_cuda.out

  test:
    suffix: ranks
    nsize: 2
    args: -dll_append ${SALVO_LIB} -da_refine 2 -ksp_type preonly -pc_type redundant -redundant_pc_factor_mat_solver_type salvo
    filter: awk -f ${SALVO_ROOT}/tests/petsc/plugin.awk

TEST*/
