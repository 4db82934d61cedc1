/* Brings a rank the part of a parallel matrix, and of its vectors, that its blocks reach. Nothing that is on the GPU is unpacked on the
   host. */
#include <petscsf.h>
#include "pc.h"

/* A tag says where an entry is stored: its rank and block, and below those its index there. It travels as a value's bits, and through a
   float in two pieces. */
typedef uint64_t Tag;
enum { INDEX_BITS = SALVO_BY_PRECISION(36, 32), PIECES = sizeof(Tag) / sizeof(SalvoBits) };
#define FIRST_BITS SalvoBitsOf(SALVO_REAL_MIN) /* so that no value is zero or subnormal */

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

/* The first piece creates *reached, the submatrix in those rows and columns. */
static PetscErrorCode SendTags(Mat tagged, int piece, IS rows, PetscInt entries[2], Mat **reached)
{
  PetscMPIInt  rank;
  PetscScalar *values;
  MatInfo      info;
  Mat          parts[2];

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)tagged), &rank));
  PetscCall(MatMPIAIJGetSeqAIJ(tagged, &parts[0], &parts[1], NULL));
  for (int part = 0; part < 2; part++) {
    const Tag first = (Tag)(2 * rank + part) << INDEX_BITS;

    PetscCall(MatGetInfo(parts[part], MAT_LOCAL, &info));
    entries[part] = (PetscInt)info.nz_used;
    PetscCall(MatSeqAIJGetArrayWrite(parts[part], &values));
    for (PetscInt e = 0; e < entries[part]; e++) values[e] = SalvoFromBits(FIRST_BITS + (SalvoBits)((first + e) >> piece * INDEX_BITS));
    PetscCall(MatSeqAIJRestoreArrayWrite(parts[part], &values));
  }
  PetscCall(MatCreateSubMatrices(tagged, 1, &rows, &rows, piece ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, reached));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadTags(Mat reached, int piece, PetscInt count, Tag *tags)
{
  const PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetArrayRead(reached, &values));
  for (PetscInt e = 0; e < count; e++) tags[e] |= (Tag)(SalvoBitsOf(SalvoRe(values[e])) - FIRST_BITS) << piece * INDEX_BITS;
  PetscCall(MatSeqAIJRestoreArrayRead(reached, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFetch(MPI_Comm comm, int part, PetscInt roots, const Tag *tags, PetscInt count, PetscSF *fetch)
{
  PetscSFNode *from;
  PetscInt    *to, leaves = 0;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(count, &from, count, &to));
  for (PetscInt e = 0; e < count; e++) {
    const PetscInt owner = (PetscInt)(tags[e] >> INDEX_BITS);

    if (owner % 2 != part) continue;
    from[leaves] = (PetscSFNode){owner / 2, (PetscInt)(tags[e] % ((Tag)1 << INDEX_BITS))};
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
  Tag *tags;
  Mat  tagged, *reached;

  PetscFunctionBegin;
  PetscCall(MatConvert(A, MATMPIAIJ, MAT_INITIAL_MATRIX, &tagged));
  PetscCall(SendTags(tagged, 0, rows, reach->entries, &reached));
  PetscCall(SalvoMatGetMatrix(*reached, PETSC_FALSE, matrix));
  PetscCall(PetscCalloc1(matrix->stored, &tags));
  for (int piece = 0; piece < PIECES; piece++) {
    if (piece) PetscCall(SendTags(tagged, piece, rows, reach->entries, &reached));
    PetscCall(ReadTags(*reached, piece, matrix->stored, tags));
  }
  for (int part = 0; part < 2; part++)
    PetscCall(CreateFetch(A->rmap->comm, part, reach->entries[part], tags, matrix->stored, &reach->fetch[part]));
  PetscCall(PetscFree(tags));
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
    SalvoStoredValues own = {};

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
