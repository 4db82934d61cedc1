/* PETSc's solves of every kind, not linked with Salvo. */
#include "alias.h"
#include <mat/tests/ex125.c>

/*TEST

  testset:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 3}}
    args: -mat_solver_type mumps -replacement salvo -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: lu
      requires: !complex
      args: -f ${PETSC_DIR}/share/petsc/datafiles/matrices/ns-real-${SALVO_FILE_WIDTHS}
    test:
      suffix: cholesky
      requires: !complex
      args: -f ${PETSC_DIR}/share/petsc/datafiles/matrices/spd-real-${SALVO_FILE_WIDTHS} -cholesky
    test:
      suffix: complex
      requires: complex
      args: -f ${PETSC_DIR}/share/petsc/datafiles/matrices/nh-complex-${SALVO_FILE_WIDTHS}
    test:
      suffix: nest
      args: -test_nest -test_nest_bordered -cholesky {{0 1}}

TEST*/
