/* The solvers of the benchmark, behind one interface. */
#pragma once

#include <support.h>

/* With complex scalars, KIND_CHOLESKY is Hermitian positive definite and KIND_LDLT complex symmetric. */
typedef enum { KIND_LU, KIND_CHOLESKY, KIND_LDLT } Kind;
typedef enum { SOLVE_PLAIN, SOLVE_MANY, SOLVE_TRANSPOSED, SOLVE_MODES } SolveMode;

/* All on the host; each solver makes its own copies where it wants them. */
typedef struct {
  Kind     kind;
  Mat      A;
  Mat      B[SOLVE_MODES];
  PetscInt blocks; /* diagonal ones of one pattern, for the peers that take a batch */
} Problem;

typedef struct {
  const char *backend;
  double      entries, flops, peakBytes; /* NAN where the solver does not say */
} PeerReport;

/* An operation that the solver itself gives up on raises an error. */
typedef struct {
  const char *name;
  PetscErrorCode (*find)(const char **absence); /* NULL if it can run here, else why not */
  PetscErrorCode (*create)(const char *name, const Problem *problem, void **solver);
  PetscErrorCode (*analyse)(void *solver);
  PetscErrorCode (*factor)(void *solver);
  PetscErrorCode (*solve)(void *solver, SolveMode mode);
  PetscErrorCode (*fetch)(void *solver, SolveMode mode, Mat X); /* the last solution, into a host matrix */
  PetscErrorCode (*report)(void *solver, PeerReport *report);
  PetscErrorCode (*destroy)(void *solver);
} Peer;

extern const Peer peerSalvo, peerSalvoHost; /* with CUDA operands where there are any; with host operands */
extern const Peer peerMumps, peerPetsc;
extern const Peer peerPetscCuda;                    /* PETSc's own factorization on the host, given CUDA operands */
extern const Peer peerCudss, peerCudssRefined;      /* with its defaults; with matching and two steps of refinement */
extern const Peer peerCudssUniform, peerCudssBatch; /* its batch of one pattern, and of any; for SOLVE_PLAIN and LU only */
