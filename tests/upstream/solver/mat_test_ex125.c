/* PETSc's solves of every kind, not linked with Salvo. */
#include "alias.h"
#include <mat/tests/ex125.c>

/*TEST

  testset:
    requires: mumps !defined(PETSC_USE_64BIT_INDICES)
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 3}}
    args: -mat_solver_type mumps -replacement salvo -mat_salvo_backend {{host cuda}separate output}
    test:
      suffix: lu
      args: -f ${PETSC_DIR}/share/petsc/datafiles/matrices/ns-real-int32-float64
    test:
      suffix: cholesky
      args: -f ${PETSC_DIR}/share/petsc/datafiles/matrices/spd-real-int32-float64 -cholesky
    test:
      suffix: nest
      args: -test_nest -test_nest_bordered -cholesky {{0 1}}

TEST*/
