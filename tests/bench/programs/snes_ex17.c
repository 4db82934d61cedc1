/* PETSc's elasticity on any mesh, unmodified and not linked with Salvo. */
#include <snes/tutorials/ex17.c>
