/* PETSc's driven cavity, unmodified and not linked with Salvo. */
#include <snes/tutorials/ex19.c>
