/* The triangular solves on the host, front by front, in place on one permuted copy of the right-hand sides. Several are interlaced:
   a row of them is whole vectors. */
#pragma once

#include "columns.h"
#include "product.h"

#define FRONTS_AHEAD 2
#define ROWS_AHEAD   32
#define SMALL_FRONT  3 /* strips */

/* A strip's columns from first on, of which there are count. */
typedef struct {
  const SalvoScalar *a;
  SalvoIndex         rows, count;
  SalvoOffset        stride;
} Slab;

KERNEL Slab SlabOf(const SalvoFactors *f, const SalvoFront *front, SalvoStrip strip, int side, SalvoIndex first, SalvoIndex count)
{
  const SalvoOffset stride = SalvoStripStride(strip);

  return (Slab){f->arena + SalvoStripOffset(strip, front->pivots, side) + first * stride, strip.rows, count, stride};
}

UNROLLED void ApplyToOne(Slab s, const SalvoScalar *x, SalvoScalar *y, bool adds, int height)
{
  const Mask last = LanesBelow(s.rows - (height - 1) * LANES);
  Lanes      sums[8];

  for (int h = 0; h < height; h++) sums[h] = (Lanes){};
  for (SalvoIndex k = 0; k < s.count; k++, s.a += s.stride) {
    for (int h = 0; h < height; h++)
      sums[h] = SubtractProduct(sums[h], h < height - 1 ? Load(s.a + h * LANES) : LoadSome(s.a + h * LANES, last), x[k]);
  }
  for (int h = 0; h < height; h++) Store(y + h * LANES, adds ? sums[h] + Load(y + h * LANES) : sums[h]);
}

UNROLLED void ApplyTransposeToOne(Slab s, const SalvoScalar *x, SalvoScalar *y, int height)
{
  const Mask last = LanesBelow(s.rows - (height - 1) * LANES);
  Lanes      held[8] = {};

  for (int h = 0; h < height; h++) held[h] = h < height - 1 ? Load(x + h * LANES) : LoadSome(x + h * LANES, last);
  for (SalvoIndex k = 0; k < s.count; k++, s.a += s.stride) {
    Lanes sum = LoadSome(s.a + (height - 1) * LANES, last) * held[height - 1];

    for (int h = 0; h < height - 1; h++) sum += Load(s.a + h * LANES) * held[h];
    y[k] -= Sum(sum);
  }
}

/* Calls a kernel with the number of vectors in the slab's columns as a constant. There are at most eight. */
#define WITH_HEIGHT(kernel, slab, ...)                                                                                                     \
  switch (((slab).rows + LANES - 1) / LANES) {                                                                                             \
  case 1:                                                                                                                                  \
    kernel(slab, __VA_ARGS__, 1);                                                                                                          \
    break;                                                                                                                                 \
  case 2:                                                                                                                                  \
    kernel(slab, __VA_ARGS__, 2);                                                                                                          \
    break;                                                                                                                                 \
  case 3:                                                                                                                                  \
    kernel(slab, __VA_ARGS__, 3);                                                                                                          \
    break;                                                                                                                                 \
  case 4:                                                                                                                                  \
    kernel(slab, __VA_ARGS__, 4);                                                                                                          \
    break;                                                                                                                                 \
  case 5:                                                                                                                                  \
    kernel(slab, __VA_ARGS__, 5);                                                                                                          \
    break;                                                                                                                                 \
  case 6:                                                                                                                                  \
    kernel(slab, __VA_ARGS__, 6);                                                                                                          \
    break;                                                                                                                                 \
  case 7:                                                                                                                                  \
    kernel(slab, __VA_ARGS__, 7);                                                                                                          \
    break;                                                                                                                                 \
  default:                                                                                                                                 \
    kernel(slab, __VA_ARGS__, 8);                                                                                                          \
  }

KERNEL Slab RowsFrom(Slab s, SalvoIndex i)
{
  return (Slab){s.a + i, PetscMin(s.rows - i, 8 * LANES), s.count, s.stride};
}

/* The tile that begins at column k. */
KERNEL Slab TileOf(Slab s, SalvoIndex k)
{
  return (Slab){s.a + k * s.stride, s.rows, PetscMin(s.count - k, TILE), s.stride};
}

/* A product with many right-hand sides crosses a tile in strides that the processor's own prefetching does not follow. */
KERNEL const SalvoScalar *TileAfter(Slab s, SalvoIndex k, const SalvoScalar *next)
{
  return k + TILE < s.count ? TileOf(s, k + TILE).a : next;
}

/* Where strip k begins, or its diagonal tile if it has one. NULL where nothing is to be fetched: a small front is fetched whole. */
KERNEL const SalvoScalar *Upcoming(const SalvoFactors *f, const SalvoFront *front, SalvoIndex k, int side, bool diagonal)
{
  if (k < 0 || k >= front->strips || front->strips <= SMALL_FRONT) return NULL;

  const SalvoStrip strip = f->strips[front->strip + k];

  return SlabOf(f, front, strip, side, diagonal && k < front->pivotStrips ? strip.first : 0, 0).a;
}

/* y = -S x, with room in y for whole vectors. A row of x or y has width entries. Each tile is summed apart, which keeps the sums short.
   next is what the sweep reads afterwards. */
UNROLLED void Apply(Slab whole, const SalvoScalar *x, SalvoScalar *y, SalvoIndex width, const SalvoScalar *next)
{
  for (SalvoIndex k = 0; k < whole.count; k += TILE, x += TILE * width) {
    const Slab s = TileOf(whole, k);

    if (width > 1)
      Multiply(&(Product){width, s.rows, s.count, x, width, s.a, 1, s.stride, y, width, k > 0, false, TileAfter(whole, k, next)});
    for (SalvoIndex i = 0; width == 1 && i < s.rows; i += 8 * LANES) WITH_HEIGHT(ApplyToOne, RowsFrom(s, i), x, y + i, k > 0)
  }
}

/* y -= S^T x */
UNROLLED void ApplyTranspose(Slab s, const SalvoScalar *x, SalvoScalar *y, SalvoIndex width, const SalvoScalar *next)
{
  for (SalvoIndex k = 0; width > 1 && k < s.count; k += TILE) {
    const Slab t = TileOf(s, k);

    Multiply(&(Product){width, t.count, t.rows, x, width, t.a, t.stride, 1, y + k * width, width, true, false, TileAfter(s, k, next)});
  }
  for (SalvoIndex i = 0; width == 1 && i < s.rows; i += 8 * LANES) WITH_HEIGHT(ApplyTransposeToOne, RowsFrom(s, i), x + i, y)
}

/* to = keep to + sign from, for one row; keep is 0 or 1. */
UNROLLED void CombineRow(SalvoScalar *to, int keep, SalvoReal sign, const SalvoScalar *from, SalvoIndex width)
{
  if (width == 1) *to = keep ? *to + sign * *from : sign * *from;
  for (SalvoIndex c = 0; width > 1 && c < width; c += LANES)
    Store(to + c, keep ? Load(to + c) + sign * Load(from + c) : sign * Load(from + c));
}

UNROLLED void Forward(const SalvoFactors *f, const SalvoFront *front, int side, SalvoScalar *work, SalvoScalar *part, SalvoOffset width)
{
  const SalvoStrip *strips = f->strips + front->strip;
  SalvoScalar      *y = work + front->first * width;

  for (SalvoIndex k = 0; k < front->strips; k++) {
    const SalvoStrip   strip = strips[k];
    const SalvoScalar *next = Upcoming(f, front, k + 1, side, false);

    if (k)
      Apply(SlabOf(f, front, strip, side, 0, PetscMin(strip.first, front->pivots)), y, part, (SalvoIndex)width,
            k < front->pivotStrips ? Upcoming(f, front, k, side, true) : next);
    if (k < front->pivotStrips) {
      SalvoScalar *own = y + strip.first * width;

      for (SalvoIndex i = 0; k && i < strip.rows; i++) CombineRow(own + i * width, 1, 1, part + i * width, (SalvoIndex)width);
      Apply(SlabOf(f, front, strip, side, strip.first, strip.rows), own, part, (SalvoIndex)width, next);
      for (SalvoIndex i = 0; i < strip.rows; i++) CombineRow(own + i * width, 0, -1, part + i * width, (SalvoIndex)width);
    } else {
      const SalvoIndex *border = f->borders + front->border + strip.first - front->pivots;

      for (SalvoIndex i = 0; i < strip.rows; i++) CombineRow(work + border[i] * width, 1, 1, part + i * width, (SalvoIndex)width);
    }
  }
}

UNROLLED void Backward(const SalvoFactors *f, const SalvoFront *front, int side, SalvoScalar *work, SalvoScalar *part, SalvoOffset width)
{
  const SalvoStrip *strips = f->strips + front->strip;
  SalvoScalar      *x = work + front->first * width;

  for (SalvoIndex k = front->strips - 1; k >= 0; k--) {
    const SalvoStrip   strip = strips[k];
    const SalvoScalar *known = part, *next = Upcoming(f, front, k - 1, side, true);

    if (k < front->pivotStrips) {
      SalvoScalar *own = x + strip.first * width;

      for (SalvoIndex i = 0; i < strip.rows; i++) CombineRow(part + i * width, 0, -1, own + i * width, (SalvoIndex)width);
      memset(own, 0, sizeof(*own) * strip.rows * width);
      ApplyTranspose(SlabOf(f, front, strip, side, strip.first, strip.rows), part, own, (SalvoIndex)width,
                     Upcoming(f, front, k, side, false));
      known = own;
    } else {
      const SalvoIndex *border = f->borders + front->border + strip.first - front->pivots;

      for (SalvoIndex i = 0; i < strip.rows; i++) CombineRow(part + i * width, 0, 1, work + border[i] * width, (SalvoIndex)width);
    }
    if (k) ApplyTranspose(SlabOf(f, front, strip, side, 0, PetscMin(strip.first, front->pivots)), known, x, (SalvoIndex)width, next);
  }
}

/* Small fronts lie far from their neighbours in the tree, and end before the processor's own prefetching starts. */
KERNEL void PrefetchFront(const SalvoFactors *f, const SalvoFront *front, int side)
{
  for (SalvoIndex k = 0; front->strips <= SMALL_FRONT && k < front->strips; k++) {
    const SalvoStrip strip = f->strips[front->strip + k];

    PrefetchRun(f->arena + SalvoStripOffset(strip, front->pivots, side), SalvoStripOffset(strip, front->pivots, 1) - strip.offset);
  }
}

/* Permutes and scales b into the workspace, or that into x. The caller's columns go in their own order, a cache line's worth of them at a
   time, since more may contend for one set of the cache. */
UNROLLED void Exchange(const SalvoSweeps *s, bool out, SalvoScalar *work, SalvoIndex columns, SalvoOffset width)
{
  const SalvoIndex  n = s->factors.n, *position = s->factors.position[out != s->transpose];
  const SalvoReal  *scale = (out ? s->backward : s->forward) ? s->factors.scale[out != s->transpose] : NULL;
  const SalvoOffset ld = out ? s->ldx : s->ldb;
  const bool        accumulate = s->accumulate, conjugate = out ? SalvoConjugatesOutput(s) : SalvoConjugatesInput(s);

  for (SalvoIndex first = 0; first < columns; first += LINE) {
    const SalvoIndex   count = PetscMin(columns - first, LINE);
    const SalvoScalar *b = s->b + first * ld;
    SalvoScalar       *x = s->x + first * ld;

    for (SalvoIndex i = 0; i < n; i++) {
      const SalvoReal factor = scale ? scale[i] : 1;
      SalvoScalar    *row = work + first + position[i] * width;

      if (width > 1 && i + ROWS_AHEAD < n) __builtin_prefetch(work + first + position[i + ROWS_AHEAD] * width);
      for (SalvoIndex c = 0; !out && c < count; c++) row[c] = SalvoConjIf(conjugate, b[i + c * ld]) * factor;
      for (SalvoIndex c = 0; out && c < count; c++)
        x[i + c * ld] = (accumulate ? x[i + c * ld] : 0) + SalvoConjIf(conjugate, row[c]) * factor;
    }
  }
}

UNROLLED void Sweep(const SalvoSweeps *s, SalvoScalar *work, SalvoIndex columns, SalvoOffset width)
{
  const SalvoFactors *f = &s->factors;
  const int           in = s->transpose, out = !s->transpose;
  const SalvoIndex    fronts = f->columns ? 0 : s->frontCount;
  ALIGNED SalvoScalar part[TILE * SALVO_SOLVE_COLUMNS];

  if (columns < width) memset(work, 0, sizeof(*work) * f->n * width);
  Exchange(s, false, work, columns, width);
  if (s->forward && f->columns) SweepByColumns(f, true, !f->symmetric && in, work, width);
  for (SalvoIndex k = 0; s->forward && k < fronts; k++) {
    if (k + FRONTS_AHEAD < fronts) PrefetchFront(f, &f->fronts[k + FRONTS_AHEAD], !f->symmetric && in);
    if (f->fronts[k].pivots) Forward(f, &f->fronts[k], !f->symmetric && in, work, part, width);
  }
  for (SalvoIndex k = 0; s->forward && f->hermitian && k < f->n; k++) {
    if (SalvoRe(f->pivots[k]) < 0) CombineRow(work + k * width, 0, -1, work + k * width, (SalvoIndex)width);
  }
  for (SalvoOffset k = 0; SalvoConjugatesBetween(s) && k < f->n * width; k++) work[k] = SalvoConj(work[k]);
  if (s->backward && f->columns) SweepByColumns(f, false, !f->symmetric && out, work, width);
  for (SalvoIndex k = fronts - 1; s->backward && k >= 0; k--) {
    if (k >= FRONTS_AHEAD) PrefetchFront(f, &f->fronts[k - FRONTS_AHEAD], !f->symmetric && out);
    if (f->fronts[k].pivots) Backward(f, &f->fronts[k], !f->symmetric && out, work, part, width);
  }
  Exchange(s, true, work, columns, width);
}

KERNEL void Solve(const SalvoSweeps *s)
{
  if (s->columns == 1) Sweep(s, s->work, 1, 1);
  else Sweep(s, AlignUp(s->work), s->columns, SalvoWholeVectors(s->columns, LANES));
}
