#include "ranks.h"

MPI_Comm    comm;
PetscMPIInt rank, ranks;

PetscErrorCode OnEachSize(PetscErrorCode (*run)(void))
{
  PetscMPIInt worldRank, worldRanks;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &worldRank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &worldRanks));
  for (ranks = 1; ranks <= worldRanks; ranks++) {
    rank = worldRanks - 1 - worldRank;
    PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &comm));
    if (comm == MPI_COMM_NULL) continue;
    PetscCall(run());
    PetscCallMPI(MPI_Comm_free(&comm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameOnAll(const char *what, double value)
{
  double range[] = {value, -value};

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, range, 2, MPI_DOUBLE, MPI_MAX, comm));
  Expect(range[0] == -range[1], "%s is from %g to %g on the ranks", what, -range[1], range[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rank `empty` gets no blocks, unless it is alone. */
static PetscInt Share(PetscInt blocks, int empty)
{
  const int holders = ranks - (ranks > 1 && empty < ranks), place = rank - (rank > empty);

  return holders < ranks && rank == empty ? 0 : blocks * (place + 1) / holders - blocks * place / holders;
}

PetscErrorCode Distribute(Mat whole, MatType format, PetscInt bs, int noRows, int noColumns, Mat *A)
{
  PetscInt n;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(whole, &n, NULL));
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, bs * Share(n / bs, noRows), bs * Share(n / bs, noColumns), n, n));
  PetscCall(MatSetBlockSize(*A, bs));
  PetscCall(MatSetType(*A, MATMPIAIJ));
  PetscCall(MatrixCopyOwnRows(whole, *A));
  if (!strcmp(format, MATMPISBAIJ)) PetscCall(MarkSymmetry(*A));
  PetscCall(MatConvert(*A, format, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateParallel(const char *name, MatType format, PetscInt bs, int noRows, int noColumns, Mat *A)
{
  Mat whole;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest(name, &whole));
  PetscCall(Distribute(whole, format, bs, noRows, noColumns, A));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}
