/* The frame of the tests that run on each number of ranks. */
#pragma once

#include <check.h>

/* Of the running case. */
extern MPI_Comm    comm;
extern PetscMPIInt rank, ranks;

/* Runs a case on the last 1, 2, ... ranks of the world, in reverse, so that the rank that factors is not the world's first. */
PetscErrorCode OnEachSize(PetscErrorCode (*run)(void));

#define DEFINE_CHECK(Case)                                                                                                                 \
  static PetscErrorCode Check##Case(void)                                                                                                  \
  {                                                                                                                                        \
    return OnEachSize(Case);                                                                                                               \
  }

PetscErrorCode ExpectSameOnAll(const char *what, double value);

/* Deals out a sequential matrix's rows, with no rows on one rank, and no columns on one. */
PetscErrorCode Distribute(Mat whole, MatType format, PetscInt bs, int noRows, int noColumns, Mat *A);

/* The same for a workload of the kind under test. */
PetscErrorCode CreateParallel(const char *name, MatType format, PetscInt bs, int noRows, int noColumns, Mat *A);
