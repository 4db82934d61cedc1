/* The host back end: memory, and loops over the routines that it shares with the GPU. */
#include <sys/sysinfo.h>
#include <salvo/private/symbolic.h>
#include "host.h"
#include "numeric/shared/entrywise.h"
#include "numeric/shared/search_front.h"

static const char *Describe(int error)
{
  return strerror(error);
}

/* Linux grants more than it has and kills the process later, so the machine's size is the limit. */
static size_t Available(void)
{
  struct sysinfo machine;

  return sysinfo(&machine) ? SIZE_MAX : (machine.totalram + machine.freeswap) * machine.mem_unit;
}

/* Huge pages spare the first factorization most of its page faults, and every one the misses of a tile's scattered columns. */
static void *Allocate(size_t bytes)
{
  void *memory;

  if (bytes < 2 * SALVO_HUGE_PAGE) return malloc(bytes);
  if (bytes > Available() || posix_memalign(&memory, SALVO_HUGE_PAGE, bytes)) return NULL;
  (void)SalvoPreferHugePages(memory, bytes);
  return memory;
}

static int Copy(const SalvoCopy *c, SalvoStream stream)
{
  for (size_t k = 0; k < c->count; k++) memcpy((char *)c->to + k * c->toPitch, (const char *)c->from + k * c->fromPitch, c->bytes);
  return 0;
}

static int Zero(void *memory, size_t bytes, SalvoStream stream)
{
  memset(memory, 0, bytes);
  return 0;
}

static int Gather(const SalvoGather *gather, SalvoStream stream)
{
  const SalvoGather g = *gather;

  for (SalvoIndex e = 0; e < g.entries; e++) SalvoGatherEntry(&g, e);
  return 0;
}

static int Compare(const SalvoComparison *comparison, SalvoStream stream)
{
  const SalvoComparison c = *comparison;

  for (SalvoIndex e = 0; e < c.gather.entries; e++) SalvoCompareEntry(&c, e);
  return 0;
}

static int Expand(const SalvoExpansion *expansion, SalvoStream stream)
{
  const SalvoExpansion x = *expansion;

  for (SalvoIndex e = 0; e < x.gather.entries; e++) SalvoExpandEntry(&x, e);
  return 0;
}

static int Shift(const SalvoShift *shift, SalvoStream stream)
{
  for (SalvoIndex i = 0; i < shift->n; i++) SalvoShiftRow(shift, i);
  return 0;
}

/* The last two arguments are those of v, given apart so that the usual cases are compiled without the others' work. */
static inline __attribute__((always_inline)) void ScaleAs(SalvoValues v, bool symmetric, const SalvoIndex *base)
{
  v.symmetric = symmetric;
  v.base = base;
  for (SalvoIndex e = 0; e < v.entries; e++) SalvoMeasureEntry(&v, e);
  /* One thread has the scales ready before it comes to the entries. */
  for (int side = 0; side < (v.symmetric ? 1 : 2); side++) {
    for (SalvoIndex i = 0; i < v.n; i++) v.scale[side][i] = SalvoScale(&v, side, i);
  }
  if (v.columns) memset(v.scaled, 0, sizeof(*v.scaled) * (v.symmetric ? 1 : 2) * v.columns->start[v.n]);
  for (SalvoIndex k = 0; k < v.entries; k++) {
    const SalvoIndex e = v.columns ? k : v.sources[k];
    const SalvoReal  inColumn = v.symmetric || v.base ? v.scale[1][v.column[e]] : 1;

    v.scaled[v.columns ? v.columns->places[k] : k] = SalvoValueInFront(&v, e) * inColumn * v.scale[0][v.row[e]];
  }
}

static int Scale(const SalvoValues *v, SalvoStream stream)
{
  if (v->base) ScaleAs(*v, v->symmetric, v->base);
  else if (v->symmetric) ScaleAs(*v, true, NULL);
  else ScaleAs(*v, false, NULL);
  return 0;
}

/* glibc's answer follows its glibc.cpu.hwcaps setting, so that one machine can run every set of kernels. */
#if __has_include(<sys/platform/x86.h>)
#include <sys/platform/x86.h>
#define HAS(NAME, name) CPU_FEATURE_ACTIVE(NAME)
#else
#define HAS(NAME, name) __builtin_cpu_supports(name)
#endif

static const SalvoHostKernels *Kernels(void)
{
#ifdef SALVO_HAVE_AVX_KERNELS
  if (HAS(AVX512F, "avx512f") && HAS(AVX512VL, "avx512vl")) return &SalvoAvx512Kernels;
  if (HAS(AVX2, "avx2") && HAS(FMA, "fma")) return &SalvoAvx2Kernels;
#endif
  return &SalvoPortableKernels;
}

static int Factor(const SalvoFactorStage *stage, SalvoStream stream)
{
  Kernels()->factor(stage);
  return 0;
}

/* With a row to spare, for alignment. */
static SalvoOffset SolveWorkspace(const SalvoSweeps *s)
{
  return ((SalvoOffset)s->factors.n + 1) * (s->columns == 1 ? 1 : SalvoWholeVectors(s->columns, SALVO_MOST_LANES));
}

static int Solve(const SalvoSweeps *sweeps, SalvoStream stream)
{
  Kernels()->solve(sweeps);
  return 0;
}

static size_t ProductWorkspace(const SalvoCsr *A, SalvoIndex maxCount)
{
  return ((size_t)A->cols + 1) * SALVO_MOST_LANES * sizeof(SalvoScalar);
}

static int Partition(const SalvoCsr *A, SalvoIndex maxCount, void *workspace, SalvoStream stream)
{
  return 0;
}

static int Multiply(const SalvoCsr *A, void *workspace, const void *codes, const SalvoSpmvOperands *p, SalvoStream stream)
{
  Kernels()->multiply(A, p, workspace);
  return 0;
}

static int Residual(const SalvoResidual *p, SalvoStream stream)
{
  for (SalvoIndex c = 0; c < p->columns; c++) {
    SalvoReal norms[SALVO_NORMS] = {};

    for (SalvoIndex i = 0; i < p->n; i++) SalvoResidualRow(p, i, c, norms);
    memcpy(p->norms + c * SALVO_NORMS, norms, sizeof(norms));
  }
  return 0;
}

static int SearchAssemble(const SalvoSearchLevel *level, SalvoStream stream)
{
  for (SalvoIndex k = 0; k < level->sliceCount; k++) SalvoSearchAssemble(level, level->slices[k]);
  return 0;
}

static int SearchPanel(const SalvoSearchLevel *level, SalvoStream stream)
{
  for (SalvoIndex k = 0; k < level->frontCount; k++) SalvoSearchPanel(level, k);
  return 0;
}

static int SearchUpdate(const SalvoSearchLevel *level, SalvoStream stream)
{
  for (SalvoIndex k = 0; k < level->frontCount; k++) {
    const SalvoSearchView v = SalvoSearchViewOf(level, k);
    const SalvoIndex      m = v.f.rows;

    if (v.f.panel) SalvoGemm(m, m, v.f.panel, -1, v.panel[0], m, v.panel[1], m, v.a, m);
  }
  return 0;
}

const SalvoBackend SalvoHostBackend = {
    .name = "host",
    .onDevice = false,
    .describe = Describe,
    .allocate = Allocate,
    .release = free,
    .available = Available,
    .copy = Copy,
    .zero = Zero,
    .gather = Gather,
    .compare = Compare,
    .expand = Expand,
    .shift = Shift,
    .scale = Scale,
    .factor = Factor,
    .solveWorkspace = SolveWorkspace,
    .solve = Solve,
    .productWorkspace = ProductWorkspace,
    .partition = Partition,
    .multiply = Multiply,
    .residual = Residual,
    .searchAssemble = SearchAssemble,
    .searchPanel = SearchPanel,
    .searchUpdate = SearchUpdate,
    .denseFactor = SalvoHostDenseFactor,
    .denseWatch = SalvoHostDenseWatch,
    .denseSolve = SalvoHostDenseSolve,
};
