/* PETSc's Stokes flow, not linked with Salvo. In single precision its count of iterations depends on rounding. */
#include <dm/impls/stag/tutorials/ex4.c>

/*TEST

  test:
    requires: mumps double
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 2}}
    args: -dim 2 -coefficients layers -nondimensional 0 -stag_grid_x 13 -stag_grid_y 8
    args: -pc_type lu -ksp_converged_reason -pc_factor_mat_solver_type salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
