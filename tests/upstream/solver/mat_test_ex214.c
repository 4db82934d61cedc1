/* PETSc's sparse right-hand sides, not linked with Salvo. */
#include "alias.h"
#include <mat/tests/ex214.c>

/*TEST

  test:
    requires: mumps
    env: PETSCMPIEXEC=${SALVO_ROOT}/tests/upstream/compare.py SALVO_EVENT=SalvoFactor
    output_file: output/empty.out
    nsize: {{1 2}}
    args: -nrhs 5 -replacement salvo -mat_salvo_backend {{host cuda}separate output}

TEST*/
