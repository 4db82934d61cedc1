/* Products of tiles and strips, read where they lie. For small ones, a BLAS spends longer on copying them or on being called. */
#pragma once

#include "lanes.h"

/* From this many multiplications on a BLAS is faster, except where there are registers of eight lanes. */
#define LARGE_PRODUCT (SALVO_COMPLEX || SALVO_SINGLE ? 512 : 16384)

/* C = -A B^T, or with adds C - A B^T. The columns of C have room for whole vectors. */
typedef struct {
  SalvoIndex         rows, columns, depth;
  const SalvoScalar *a;
  SalvoOffset        lda;
  const SalvoScalar *b; /* entry (j, k) is b[j * down + k * across] */
  SalvoOffset        down, across;
  SalvoScalar       *c;
  SalvoOffset        ldc;
  bool               adds;
  bool               lowerOnly; /* what lies above the diagonal may be left out */
  const SalvoScalar *next;      /* the next product's B, of which as much as this one's is fetched meanwhile; or NULL */
} Product;

UNROLLED void MultiplyBlock(const Product *p, SalvoIndex i, SalvoIndex j, int height, int width)
{
  const Mask         last = LanesBelow(p->rows - i - (height - 1) * LANES);
  const SalvoScalar *a = p->a + i, *b = p->b + j * p->down;
  SalvoScalar *const c = p->c + i + j * p->ldc;
  Lanes              sums[WIDTH][HEIGHT], column[HEIGHT];

  for (int w = 0; w < width; w++) {
    for (int h = 0; h < height; h++) sums[w][h] = (Lanes){};
  }
  for (SalvoIndex k = 0; k < p->depth; k++, a += p->lda, b += p->across) {
    for (int h = 0; h < height; h++) column[h] = h < height - 1 ? Load(a + h * LANES) : LoadSome(a + h * LANES, last);
    for (int w = 0; w < width; w++) {
      for (int h = 0; h < height; h++) sums[w][h] = SubtractProduct(sums[w][h], column[h], b[w * p->down]);
    }
  }
  /* C comes last: added to its large entries one by one, thousands of small terms would each lose their last bits. */
  for (int w = 0; w < width; w++) {
    for (int h = 0; h < height; h++)
      Store(c + h * LANES + w * p->ldc, p->adds ? sums[w][h] + Load(c + h * LANES + w * p->ldc) : sums[w][h]);
  }
}

/* As much of the next B as these entries are of C, so that fetching it takes as long as the product. */
UNROLLED void PrefetchShare(const Product *p, SalvoIndex first, SalvoIndex count)
{
  PrefetchRun(p->next + first * p->depth / p->rows, count * p->depth / p->rows);
}

UNROLLED void MultiplyRows(const Product *p, SalvoIndex i, int height)
{
  const SalvoIndex end = p->lowerOnly ? PetscMin(p->columns, i + height * LANES) : p->columns;
  SalvoIndex       j = 0;

  for (; j + WIDTH <= end; j += WIDTH) {
    if (p->next) PrefetchShare(p, i * p->columns + j * height * LANES, WIDTH * height * LANES);
    MultiplyBlock(p, i, j, height, WIDTH);
  }
#pragma GCC unroll 8
  for (int width = 1; width < WIDTH; width++) {
    if (end - j == width) MultiplyBlock(p, i, j, height, width);
  }
}

KERNEL void Multiply(const Product *product)
{
  const Product p = *product;

  for (SalvoIndex i = 0; i < p.rows; i += HEIGHT * LANES) {
    const SalvoIndex left = p.rows - i;

    if (left <= LANES) MultiplyRows(&p, i, 1);
    else if (left <= 2 * LANES || HEIGHT == 2) MultiplyRows(&p, i, 2);
    else if (left <= 3 * LANES) MultiplyRows(&p, i, 3);
    else MultiplyRows(&p, i, HEIGHT);
  }
}

/* The same where B is stored by columns, by whichever is faster. */
KERNEL void MultiplyTiles(const Product *p)
{
  if (LANES >= 8 || p->rows * p->columns * p->depth < LARGE_PRODUCT) Multiply(p);
  else {
    if (!p->adds) memset(p->c, 0, sizeof(*p->c) * p->ldc * p->columns);
    SalvoGemm(p->rows, p->columns, p->depth, -1, p->a, p->lda, p->b, p->across, p->c, p->ldc);
  }
}
