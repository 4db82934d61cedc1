/* PCSALVO and the preconditioner of PETSc that has the same blocks. */
#pragma once

#include <petscksp.h>
#include <salvo.h>
#include "support.h"

typedef struct {
  const char *workload;
  PCType      peer;   /* PCVPBJACOBI takes the matrix's variable block sizes; PCBJACOBI and PCASM take consecutive rows */
  PetscInt    blocks; /* on each rank; for PCVPBJACOBI the largest size, or minus the only one */
  PetscInt    overlap;
  PetscBool   basic;
  PetscBool   patches; /* for PCASM: each block also gets three rows from anywhere, and is given as an index set */
} BlockCase;

/* The workload's rows, shared among the ranks of PETSC_COMM_WORLD. */
PetscErrorCode BlockCaseCreateMatrix(const BlockCase *c, MatType type, Mat *A);

/* GMRES. The peer factors its blocks by LU. Salvo's options, such as -pc_salvo_backend, are read. */
PetscErrorCode BlockCaseCreateSolver(const BlockCase *c, Mat A, PetscBool salvo, KSP *ksp);
