/* The plugin's entry points. They may run inside PetscInitialize, so they create no objects and leave the GPU alone. */
#include "pc.h"
#include <salvo/private/vecops.h>

static PetscBool initialized = PETSC_FALSE;

static PetscErrorCode SalvoFinalizePackage(void)
{
  PetscFunctionBegin;
  initialized = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  SalvoInitializePackage - Registers Salvo with PETSc

  Logically Collective

  Note:
  A program that links libsalvo.so calls this after `PetscInitialize()`. With `-dll_append` PETSc calls it. Further calls do nothing.
  It fails if the library was built for another PETSc than the program's.
@*/
PetscErrorCode SalvoInitializePackage(void)
{
  if (initialized) return PETSC_SUCCESS;

  const PetscErrorCode mismatch = SalvoCheckPetsc();

  if (mismatch) return mismatch;
  PetscFunctionBegin;
  initialized = PETSC_TRUE;
  PetscCall(PetscClassIdRegister("Salvo", &SALVO_CLASSID));
  PetscCall(SalvoRegisterFactor());
  PetscCall(PCRegister(PCSALVO, PCCreate_Salvo));
  PetscCall(SalvoVecRegister());
  PetscCall(SalvoSpmvRegister());
  PetscCall(PetscRegisterFinalize(SalvoFinalizePackage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc derives this name from the library's file name. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_salvo(void);
PetscErrorCode              PetscDLLibraryRegister_salvo(void)
{
  return SalvoInitializePackage();
}
