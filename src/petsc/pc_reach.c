/* Brings a rank the part of a parallel matrix, and of its vectors, that its blocks reach. Nothing that is on the GPU is unpacked on the
   host. */
#include <petscsf.h>
#include "pc.h"

/* Where an entry is stored: its rank and block, and its index there. A float holds only one, so they travel in turn, as a value's bits. */
enum { OWNER, INDEX, TAGS };
#define FIRST_TAG SalvoBitsOf(SALVO_REAL_MIN) /* so that none is zero or subnormal */

/* The diagonal and the off-diagonal block. Other formats live on the host, and are converted each time. */
static PetscErrorCode GetAij(Mat A, Mat *aij, Mat parts[2])
{
  PetscBool isAij;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &isAij));
  PetscCall(isAij ? PetscObjectReference((PetscObject)(*aij = A)) : MatConvert(A, MATMPIAIJ, MAT_INITIAL_MATRIX, aij));
  PetscCall(MatMPIAIJGetSeqAIJ(*aij, &parts[0], &parts[1], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteTags(Mat tagged, int which, PetscInt entries[2])
{
  PetscMPIInt  rank;
  PetscScalar *tags;
  MatInfo      info;
  Mat          parts[2];

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)tagged), &rank));
  PetscCall(MatMPIAIJGetSeqAIJ(tagged, &parts[0], &parts[1], NULL));
  for (int part = 0; part < 2; part++) {
    PetscCall(MatGetInfo(parts[part], MAT_LOCAL, &info));
    entries[part] = (PetscInt)info.nz_used;
    PetscCall(MatSeqAIJGetArrayWrite(parts[part], &tags));
    for (PetscInt e = 0; e < entries[part]; e++) tags[e] = SalvoFromBits(FIRST_TAG + (which == OWNER ? 2 * rank + part : e));
    PetscCall(MatSeqAIJRestoreArrayWrite(parts[part], &tags));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadTags(Mat reached, PetscInt count, PetscInt **numbers)
{
  const PetscScalar *tags;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, numbers));
  PetscCall(MatSeqAIJGetArrayRead(reached, &tags));
  for (PetscInt e = 0; e < count; e++) (*numbers)[e] = (PetscInt)(SalvoBitsOf(SalvoRe(tags[e])) - FIRST_TAG);
  PetscCall(MatSeqAIJRestoreArrayRead(reached, &tags));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFetch(MPI_Comm comm, int part, PetscInt roots, PetscInt *const tags[TAGS], PetscInt count, PetscSF *fetch)
{
  PetscSFNode *from;
  PetscInt    *to, leaves = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(count, &from, count, &to));
  for (PetscInt e = 0; e < count; e++) {
    if (tags[OWNER][e] % 2 != part) continue;
    from[leaves] = (PetscSFNode){tags[OWNER][e] / 2, tags[INDEX][e]};
    to[leaves++] = e;
  }
  PetscCall(PetscSFCreate(comm, fetch));
  PetscCall(PetscSFSetGraph(*fetch, roots, leaves, to, PETSC_COPY_VALUES, from, PETSC_COPY_VALUES));
  PetscCall(PetscFree2(from, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Matrices of ones. A product adds in a fixed order, which PETSc's scatter on the GPU does not. */
static PetscErrorCode CreateMoves(Mat A, PetscBool onDevice, IS rows, SalvoReach *reach)
{
  const PetscInt *row;
  PetscInt        count;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(rows, &count));
  PetscCall(ISGetIndices(rows, &row));
  PetscCall(
      MatCreateAIJ(A->rmap->comm, count, A->rmap->n, PETSC_DECIDE, A->rmap->N, PetscMin(A->rmap->n, 1), NULL, 1, NULL, &reach->gather));
  for (PetscInt i = 0; i < count; i++) PetscCall(MatSetValue(reach->gather, reach->gather->rmap->rstart + i, row[i], 1, INSERT_VALUES));
  PetscCall(ISRestoreIndices(rows, &row));
  PetscCall(MatAssemblyBegin(reach->gather, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(reach->gather, MAT_FINAL_ASSEMBLY));
  PetscCall(MatTranspose(reach->gather, MAT_INITIAL_MATRIX, &reach->add));
  if (onDevice) PetscCall(MatConvert(reach->gather, MATAIJCUSPARSE, MAT_INPLACE_MATRIX, &reach->gather));
  if (onDevice) PetscCall(MatConvert(reach->add, MATAIJCUSPARSE, MAT_INPLACE_MATRIX, &reach->add));
  PetscCall(MatCreateVecs(reach->gather, NULL, &reach->b));
  PetscCall(VecDuplicate(reach->b, &reach->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the pattern of those rows and columns. */
PetscErrorCode SalvoReachCreate(Mat A, PetscBool onDevice, IS rows, SalvoReach *reach, SalvoMatrix *matrix)
{
  PetscInt *tags[TAGS];
  Mat       tagged, *reached;

  PetscFunctionBegin;
  PetscCall(MatConvert(A, MATMPIAIJ, MAT_INITIAL_MATRIX, &tagged));
  for (int which = 0; which < TAGS; which++) {
    PetscCall(WriteTags(tagged, which, reach->entries));
    PetscCall(MatCreateSubMatrices(tagged, 1, &rows, &rows, which ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &reached));
    if (!which) PetscCall(SalvoMatGetMatrix(*reached, PETSC_FALSE, matrix));
    PetscCall(ReadTags(*reached, matrix->stored, &tags[which]));
  }
  for (int part = 0; part < 2; part++)
    PetscCall(CreateFetch(A->rmap->comm, part, reach->entries[part], tags, matrix->stored, &reach->fetch[part]));
  for (int which = 0; which < TAGS; which++) PetscCall(PetscFree(tags[which]));
  PetscCall(MatDestroySubMatrices(1, &reached));
  PetscCall(MatDestroy(&tagged));
  PetscCall(VecCreate(PETSC_COMM_SELF, &reach->values));
  PetscCall(VecSetSizes(reach->values, matrix->stored, matrix->stored));
  PetscCall(VecSetType(reach->values, onDevice ? VECCUDA : VECSTANDARD));
  PetscCall(CreateMoves(A, onDevice, rows, reach));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SalvoReachDestroy(SalvoReach *reach)
{
  PetscFunctionBegin;
  for (int part = 0; part < 2; part++) PetscCall(PetscSFDestroy(&reach->fetch[part]));
  PetscCall(MatDestroy(&reach->gather));
  PetscCall(MatDestroy(&reach->add));
  PetscCall(VecDestroy(&reach->values));
  PetscCall(VecDestroy(&reach->b));
  PetscCall(VecDestroy(&reach->x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fetches A's values, and has the blocks factored with them. */
PetscErrorCode SalvoReachFactor(Mat A, SalvoReach *reach, SalvoBlocks *blocks)
{
  const PetscBool anywhere = blocks->engine.backend->onDevice;
  PetscMemType    where = PETSC_MEMTYPE_HOST;
  PetscScalar    *values;
  Mat             aij, parts[2];

  PetscFunctionBegin;
  PetscCall(GetAij(A, &aij, parts));
  PetscCall(anywhere ? VecGetArrayWriteAndMemType(reach->values, &values, &where) : VecGetArrayWrite(reach->values, &values));
  for (int part = 0; part < 2; part++) {
    SalvoStoredValues own = {0};

    if (reach->entries[part]) PetscCall(SalvoMatGetValues(parts[part], PetscMemTypeDevice(where), &own));
    PetscCall(PetscSFBcastWithMemTypeBegin(reach->fetch[part], MPIU_SCALAR, own.operand.onDevice ? where : PETSC_MEMTYPE_HOST,
                                           own.operand.data, where, values, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(reach->fetch[part], MPIU_SCALAR, own.operand.data, values, MPI_REPLACE));
    if (own.A) PetscCall(SalvoMatRestoreValues(&own));
  }
  PetscCall(SalvoBlocksFactor(blocks, (SalvoOperand){values, 0, PetscMemTypeDevice(where)}));
  PetscCall(anywhere ? VecRestoreArrayWriteAndMemType(reach->values, &values) : VecRestoreArrayWrite(reach->values, &values));
  PetscCall(MatDestroy(&aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}
