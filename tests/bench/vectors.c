static const char help[] = "Times multi-vector operations against PETSc's and against cuBLAS on a contiguous block.\n"
                           "  -lengths 10000,1000000 -counts 4,30 -blocks 8,8,32,16\n";

#include <petscdevice_cuda.h>
#include <salvo/private/sys.h>
#include "cudascalar.h"
#include "support/compare.h"

enum { MOST = 256, SHIFT = 97 };
enum { PETSC, PEER, SALVO, SIDES };

/* X and Y both as vectors and as blocks with the same entries. PETSc's operations go through stock, a copy of y[0]. */
typedef struct {
  PetscInt       n, nx, ny, ld;
  int            side;
  Vec           *x, *y, stock, blockX, blockY, blockC, blockG;
  CudaScalar    *X, *Y, *deviceC, *deviceG;
  PetscScalar    C[MOST * MOST], G[SIDES][MOST * MOST];
  cublasHandle_t cublas;
} Problem;

static PetscErrorCode Dots(void *context)
{
  Problem         *p = context;
  const CudaScalar one = CUDA_SCALAR(1), zero = CUDA_SCALAR(0);

  PetscFunctionBeginUser;
  if (p->side == PEER) {
    if (p->ny == 1) PetscCallCUBLAS(CUBLAS(gemv)(p->cublas, CUBLAS_OP_C, p->n, p->nx, &one, p->X, p->ld, p->Y, 1, &zero, p->deviceG, 1));
    else
      PetscCallCUBLAS(
          CUBLAS(gemm)(p->cublas, CUBLAS_OP_C, CUBLAS_OP_N, p->nx, p->ny, p->n, &one, p->X, p->ld, p->Y, p->ld, &zero, p->deviceG, p->nx));
    SalvoCallCUDA(cudaMemcpy(p->G[PEER], p->deviceG, p->nx * p->ny * sizeof(PetscScalar), cudaMemcpyDeviceToHost));
  } else if (p->ny == 1) PetscCall(VecMDot(p->side == SALVO ? p->y[0] : p->stock, p->nx, p->x, p->G[p->side]));
  else PetscCall(VecSalvoBlockDot(p->nx, p->x, p->ny, p->y, p->G[SALVO]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* cuBLAS finds its coefficients on the device already. */
static PetscErrorCode Update(void *context)
{
  Problem         *p = context;
  const CudaScalar one = CUDA_SCALAR(1);

  PetscFunctionBeginUser;
  if (p->side == PEER) {
    if (p->ny == 1) PetscCallCUBLAS(CUBLAS(gemv)(p->cublas, CUBLAS_OP_N, p->n, p->nx, &one, p->X, p->ld, p->deviceC, 1, &one, p->Y, 1));
    else
      PetscCallCUBLAS(
          CUBLAS(gemm)(p->cublas, CUBLAS_OP_N, CUBLAS_OP_N, p->n, p->ny, p->nx, &one, p->X, p->ld, p->deviceC, p->nx, &one, p->Y, p->ld));
  } else if (p->ny == 1) PetscCall(VecMAXPY(p->side == SALVO ? p->y[0] : p->stock, p->nx, p->C, p->x));
  else PetscCall(VecSalvoBlockAXPY(p->ny, p->y, p->nx, p->x, p->C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBlock(PetscInt length, Vec *block, CudaScalar **array)
{
  PetscScalar *entries;

  PetscFunctionBeginUser;
  PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, length, block));
  PetscCall(VecCUDAGetArrayWrite(*block, &entries));
  *array = (CudaScalar *)entries;
  PetscCall(VecCUDARestoreArrayWrite(*block, &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each vector is another window on one random sequence. */
static PetscErrorCode Fill(const Problem *p, Vec random, PetscInt window, Vec v, CudaScalar *column)
{
  const PetscScalar *from;
  PetscScalar       *to;

  PetscFunctionBeginUser;
  PetscCall(VecCUDAGetArrayRead(random, &from));
  PetscCall(VecCUDAGetArrayWrite(v, &to));
  SalvoCallCUDA(cudaMemcpy(to, from + window * SHIFT, p->n * sizeof(*to), cudaMemcpyDeviceToDevice));
  SalvoCallCUDA(cudaMemcpy(column, to, p->n * sizeof(*to), cudaMemcpyDeviceToDevice));
  PetscCall(VecCUDARestoreArrayWrite(v, &to));
  PetscCall(VecCUDARestoreArrayRead(random, &from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProblemCreate(Vec random, Problem *p)
{
  uint64_t state = 0;
  Vec      model;

  PetscFunctionBeginUser;
  p->ld = (p->n + 31) / 32 * 32;
  PetscCall(PetscCUBLASGetHandle(&p->cublas));
  PetscCall(CompareUseSalvo(PETSC_FALSE));
  PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, p->n, &p->stock));
  PetscCall(CompareUseSalvo(PETSC_TRUE));
  PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, p->n, &model));
  PetscCall(VecDuplicateVecs(model, p->nx, &p->x));
  PetscCall(VecDuplicateVecs(model, p->ny, &p->y));
  PetscCall(VecDestroy(&model));
  PetscCall(CreateBlock(p->ld * p->nx, &p->blockX, &p->X));
  PetscCall(CreateBlock(p->ld * p->ny, &p->blockY, &p->Y));
  PetscCall(CreateBlock(p->nx * p->ny, &p->blockC, &p->deviceC));
  PetscCall(CreateBlock(p->nx * p->ny, &p->blockG, &p->deviceG));
  for (PetscInt i = 0; i < p->nx; i++) PetscCall(Fill(p, random, i, p->x[i], p->X + i * p->ld));
  for (PetscInt j = 0; j < p->ny; j++) PetscCall(Fill(p, random, MOST + j, p->y[j], p->Y + j * p->ld));
  PetscCall(VecCopy(p->y[0], p->stock));
  for (PetscInt i = 0; i < p->nx * p->ny; i++) p->C[i] = RandomScalar(&state) / 2;
  SalvoCallCUDA(cudaMemcpy(p->deviceC, p->C, p->nx * p->ny * sizeof(PetscScalar), cudaMemcpyHostToDevice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProblemDestroy(Problem *p)
{
  Vec *singles[] = {&p->stock, &p->blockX, &p->blockY, &p->blockC, &p->blockG};

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(singles); i++) PetscCall(VecDestroy(singles[i]));
  PetscCall(VecDestroyVecs(p->nx, &p->x));
  PetscCall(VecDestroyVecs(p->ny, &p->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The products are taken after the update, so that they check both. Gives the time of Salvo's first call of each. */
static PetscErrorCode Check(Problem *p, double first[2])
{
  PetscFunctionBeginUser;
  for (p->side = p->ny == 1 ? PETSC : PEER; p->side < SIDES; p->side++) {
    PetscCall(CompareTimeOnce(Update, p, &first[1]));
    PetscCall(CompareTimeOnce(Dots, p, &first[0]));
  }
  for (PetscInt i = 0; i < p->nx * p->ny; i++)
    PetscCheck(PetscAbsScalar(p->G[SALVO][i] - p->G[PEER][i]) < SALVO_BY_PRECISION(1e-13, 1e-5) * p->n, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "Salvo and cuBLAS disagree");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ratios holds, for the products and then the update, those to PETSc and to cuBLAS. */
static PetscErrorCode Row(const Card *card, Vec random, PetscInt n, PetscInt nx, PetscInt ny, Ratios ratios[4])
{
  static Problem p;
  double         first[2], times[SIDES];

  PetscFunctionBeginUser;
  PetscCheck(n > 0 && PetscMin(nx, ny) > 0 && PetscMax(nx, ny) <= MOST && (n + 32.0) * PetscMax(nx, ny) < INT_MAX, PETSC_COMM_SELF,
             PETSC_ERR_ARG_OUTOFRANGE, "A length or a count is out of range");
  p.n = n, p.nx = nx, p.ny = ny;
  PetscCall(ProblemCreate(random, &p));
  PetscCall(Check(&p, first));
  printf("%9d %3d %3d", (int)n, (int)nx, (int)ny);
  for (int update = 0; update < 2; update++) {
    const double least = 1e6 * fmax((double)sizeof(PetscScalar) * n * (nx + ny + update * ny) / card->bandwidth,
                                    FLOPS_PER_TERM * n * nx * ny / card->flopRate);

    times[PETSC] = NAN;
    for (p.side = ny == 1 ? PETSC : PEER; p.side < SIDES; p.side++) PetscCall(CompareTime(update ? Update : Dots, &p, &times[p.side]));
    if (ny == 1) RatiosAdd(&ratios[2 * update], times[PETSC], times[SALVO]);
    RatiosAdd(&ratios[2 * update + 1], times[PEER], times[SALVO]);
    printf(" | %7.1f %7.1f %7.1f %6.0f %7.1f %3.0f%%", times[PETSC], times[PEER], times[SALVO], first[update], least,
           100 * least / times[SALVO]);
  }
  printf("\n");
  PetscCall(ProblemDestroy(&p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt  lengths[LIST] = {10000, 100000, 1000000, 10000000}, counts[LIST] = {4, 15, 30, 100};
  PetscInt  blocks[LIST] = {4, 4, 8, 8, 30, 4, 16, 16, 32, 32, 64, 16}, lengthCount = 4, countCount = 4, blockCount = 12, longest = 0;
  Ratios    single[] = {{.name = "VecMDot against PETSc"},
                        {.name = "VecMDot against GEMV"},
                        {.name = "VecMAXPY against PETSc"},
                        {.name = "VecMAXPY against GEMV"}};
  Ratios    block[4] = {[1].name = "VecSalvoBlockDot against GEMM", [3].name = "VecSalvoBlockAXPY against GEMM"};
  PetscBool present;
  Card      card;
  Vec       random;

  PetscCall(CompareBegin(&argc, &argv, help, &card, &present));
  if (!present) return PetscFinalize();
  PetscCall(CompareGetList("-lengths", lengths, &lengthCount));
  PetscCall(CompareGetList("-counts", counts, &countCount));
  PetscCall(CompareGetList("-blocks", blocks, &blockCount));
  for (PetscInt l = 0; l < lengthCount; l++) longest = PetscMax(longest, lengths[l]);
  PetscCall(VecCreateSeqCUDA(PETSC_COMM_SELF, longest + 2 * MOST * SHIFT, &random));
  PetscCall(RandomFillVec(random, 1));
  printf("        n   N   M | products: PETSc, cuBLAS, Salvo, first, floor | update: the same\n");
  for (PetscInt l = 0; l < lengthCount; l++)
    for (PetscInt c = 0; c < countCount; c++) PetscCall(Row(&card, random, lengths[l], counts[c], 1, single));
  PetscCall(RatiosPrint(single, 4));
  for (PetscInt l = 0; l < lengthCount; l++)
    for (PetscInt b = 0; b + 1 < blockCount; b += 2) PetscCall(Row(&card, random, lengths[l], blocks[b], blocks[b + 1], block));
  PetscCall(RatiosPrint(block, 4));
  PetscCall(VecDestroy(&random));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  build:
    requires: cuda

TEST*/
