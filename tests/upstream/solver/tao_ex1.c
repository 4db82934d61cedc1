/* PETSc's interior-point method, not linked with Salvo. */
#include <tao/constrained/tutorials/ex1.c>

/*TEST

  build:
    requires: !complex

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 2}}
    args: -tao_type pdipm -tao_gatol 1.e-6 -tao_pdipm_kkt_shift_pd -tao_converged_reason
    args: -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
