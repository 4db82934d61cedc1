/* Salvo's public interface. A program that loads the library with -dll_append needs none of it. */
#pragma once

#include <petscmat.h>

#define MATSOLVERSALVO "salvo"

PETSC_EXTERN PetscErrorCode SalvoInitializePackage(void);
