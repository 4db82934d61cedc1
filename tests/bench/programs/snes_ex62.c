/* PETSc's Stokes flow, unmodified and not linked with Salvo. */
#include <snes/tutorials/ex62.c>
