/* PETSc's option prefixes, not linked with Salvo. */
#include <ksp/ksp/tests/ex81.c>

/*TEST

  test:
    nsize: 2
    args: -dll_append ${SALVO_LIB} -beta_pc_type asm -beta_sub_pc_type lu -beta_sub_pc_factor_mat_solver_type salvo
    args: -beta_sub_mat_salvo_backend {{host cuda}separate output}
    filter: grep -o "(as asked)" | sort -u
    output_file: output/ksp_test_ex81.out

TEST*/
