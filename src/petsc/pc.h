/* PCSALVO, shared by the files that make it up. */
#pragma once

#include <petsc/private/pcimpl.h>
#include <salvo/private/blocks.h>
#include "factor.h"

typedef struct {
  PetscInt           blockCount, overlap; /* of all ranks, or 0 */
  PetscBool          basic;
  SalvoBackendChoice backend;
  PetscInt           givenCount;
  IS                *given; /* or NULL */

  /* Only where a block of some rank has rows of another: this rank's rows and those, and their part of the matrix and of two vectors. */
  IS         reach;
  Mat       *reached;
  VecScatter scatter;
  Vec        b, x;

  SalvoBlocks blocks;
} PC_Salvo;

/* pc_sets.c. Sets salvo->reach, and numbers the rows by it or else by the rank's own. */
PETSC_INTERN PetscErrorCode SalvoPCCreateSets(PC pc, SalvoRowSets *sets);

/* pc.c */
PETSC_INTERN PetscErrorCode PCCreate_Salvo(PC pc);
