/* PETSc's Bratu problem, not linked with Salvo. */
#include <snes/tutorials/ex5.c>

/*TEST

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    args: -mms 1 -par 0.0 -ksp_type richardson -pc_type asm -pc_asm_blocks 2 -pc_asm_overlap 0
    args: -sub_pc_type lu -sub_pc_factor_mat_solver_type salvo -sub_mat_salvo_backend {{host cuda}separate output}

TEST*/
