#include "blocks.h"

PetscErrorCode BlockCaseCreateMatrix(const BlockCase *c, MatType type, Mat *A)
{
  PetscInt first, local, count = 0, *sizes;
  Mat      whole;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreateWithPhases(c->workload, PETSC_FALSE, &whole));
  PetscCall(MatrixDistribute(whole, MATAIJ, A));
  PetscCall(MatGetOwnershipRange(*A, &first, NULL));
  PetscCall(MatGetLocalSize(*A, &local, NULL));
  PetscCall(MatConvert(*A, type, MAT_INPLACE_MATRIX, A));
  PetscCall(PetscMalloc1(local, &sizes));
  for (PetscInt left = local; left; left -= sizes[count++])
    sizes[count] = PetscMin(left, c->blocks < 0 ? -c->blocks : 1 + (PetscInt)(Hash(first + left) % c->blocks));
  if (!strcmp(c->peer, PCVPBJACOBI)) PetscCall(MatSetVariableBlockSizes(*A, count, sizes));
  PetscCall(PetscFree(sizes));
  PetscCall(MatDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For PCASM, which would otherwise call a partitioner, and for Salvo's patches. */
static PetscErrorCode SetBlocks(const BlockCase *c, Mat A, PC pc)
{
  PetscInt n, first, end, *rows;
  IS      *is;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(PetscMalloc2(c->blocks, &is, end - first + 3, &rows));
  for (PetscInt k = 0, next = first; k < c->blocks; k++) {
    PetscInt size = (end - first) / c->blocks + ((end - first) % c->blocks > k);

    for (PetscInt i = 0; i < size; i++) rows[i] = next++;
    for (int extra = 0; c->patches && extra < 3; extra++) rows[size++] = (PetscInt)(Hash(3 * next + extra) % n);
    PetscCall(PetscSortRemoveDupsInt(&size, rows));
    PetscCall(PetscSortReverseInt(size, rows));
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, size, rows, PETSC_COPY_VALUES, &is[k]));
  }
  PetscCall(PCASMSetLocalSubdomains(pc, c->blocks, is, NULL));
  PetscCall(PCASMSetOverlap(pc, c->overlap));
  if (c->patches) PetscCall(PCSalvoSetBlocks(pc, c->blocks, is));
  for (PetscInt k = 0; k < c->blocks; k++) PetscCall(ISDestroy(&is[k]));
  PetscCall(PetscFree2(is, rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BlockCaseCreateSolver(const BlockCase *c, Mat A, PetscBool salvo, KSP *ksp)
{
  const char *form = c->basic ? "basic" : "restrict";
  char        options[512];
  PetscMPIInt ranks;
  PC          pc;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));

  const int blocks = strcmp(c->peer, PCVPBJACOBI) ? (int)c->blocks * ranks : 0, overlap = (int)c->overlap;

  PetscCall(PetscSNPrintf(options, sizeof(options),
                          "-pc_type %s -pc_salvo_blocks %d -pc_salvo_overlap %d -pc_salvo_type %s -pc_bjacobi_blocks %d -pc_asm_overlap %d "
                          "-pc_asm_type %s -sub_pc_type lu -ksp_rtol %g",
                          salvo ? PCSALVO : c->peer, blocks, overlap, form, blocks, overlap, form, SALVO_BY_PRECISION(1e-8, 1e-3)));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscCall(KSPGetPC(*ksp, &pc));
  if (!strcmp(c->peer, PCASM)) PetscCall(SetBlocks(c, A, pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}
