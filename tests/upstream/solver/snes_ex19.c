/* PETSc's driven cavity, not linked with Salvo. */
#include <snes/tutorials/ex19.c>

/*TEST

  testset:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    test:
      suffix: plain
      nsize: {{1 2}}
      args: -da_grid_x 20 -da_grid_y 20 -pc_type lu -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: redundant
      nsize: 4
      args: -da_refine 3 -pc_type redundant -dm_mat_type mpiaij -redundant_ksp_type preonly
      args: -pc_redundant_number 2 -redundant_pc_factor_mat_solver_type salvo -redundant_mat_salvo_backend {{host cuda}separate output}

TEST*/
