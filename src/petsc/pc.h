/* PCSALVO, shared by the files that make it up. */
#pragma once

#include <petsc/private/pcimpl.h>
#include <salvo/private/blocks.h>
#include "factor.h"

/* The rows that a rank's blocks have, its own or not. */
typedef struct {
  PetscInt entries[2];  /* of this rank's diagonal and off-diagonal block */
  PetscSF  fetch[2];    /* from all ranks' such blocks */
  Vec      values;      /* of the matrix in those rows and columns */
  Mat      gather, add; /* from a whole vector to b, and from x to one */
  Vec      b, x;
} SalvoReach;

typedef struct {
  PetscInt           blockCount, overlap; /* of all ranks, or 0 */
  PetscBool          basic;
  SalvoBackendChoice backend;
  PetscInt           givenCount;
  IS                *given; /* or NULL */

  SalvoReach  reach; /* empty unless a block of some rank has rows of another */
  SalvoBlocks blocks;
  PetscBool   converted; /* they read the matrix's AIJ form */
} PC_Salvo;

/* pc_sets.c. The rows are numbered by reached, or by the rank's own if that is NULL on return. */
PETSC_INTERN PetscErrorCode SalvoPCCreateSets(PC pc, SalvoRowSets *sets, IS *reached);

/* pc_reach.c */
PETSC_INTERN PetscErrorCode SalvoReachCreate(Mat A, PetscBool onDevice, IS rows, SalvoReach *reach, SalvoMatrix *matrix);
PETSC_INTERN PetscErrorCode SalvoReachDestroy(SalvoReach *reach);
PETSC_INTERN PetscErrorCode SalvoReachFactor(Mat A, SalvoReach *reach, SalvoBlocks *blocks);

/* pc.c */
PETSC_INTERN PetscErrorCode PCCreate_Salvo(PC pc);
