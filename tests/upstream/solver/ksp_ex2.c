/* PETSc's Laplacian, not linked with Salvo. On the largest grid, rounding may give an error of eps cond(A) |x| = 4e-11 in double precision. */
#include <ksp/ksp/tutorials/ex2.c>

/*TEST

  testset:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor SALVO_ROUNDING=$((4*SALVO_EPSILON_RATIO))e-11
    output_file: output/empty.out
    test:
      suffix: lu
      args: -ksp_type preonly -pc_type lu -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: cholesky
      args: -ksp_type preonly -pc_type cholesky -mat_type sbaij -pc_factor_mat_solver_type salvo
      args: -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: natural
      args: -m 9 -n 12 -ksp_type preonly -pc_type lu -pc_factor_mat_ordering_type natural
      args: -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: telescope
      nsize: 4
      args: -m 100 -n 100 -pc_type telescope -pc_telescope_reduction_factor 4 -telescope_pc_type lu
      args: -telescope_pc_factor_mat_solver_type salvo -telescope_mat_salvo_backend {{host cuda}separate output}

TEST*/
