/* The triangular solves on the host, front by front, in place on one permuted copy of the right-hand sides. */
#include "host.h"

#define TILE SALVO_WIDE_TILE

static void Forward(const SalvoSweeps *s, const SalvoFront *front, int side)
{
  const SalvoFactors *f = &s->factors;
  SalvoScalar        *y = s->work + front->first, part[TILE * SALVO_SOLVE_COLUMNS];

  for (const SalvoStrip *strip = f->strips + front->strip; front->pivots && strip < f->strips + front->strip + front->strips; strip++) {
    const SalvoScalar *a = f->arena + SalvoStripOffset(*strip, front->pivots, side);
    const SalvoIndex   ld = SalvoStripStride(*strip), rows = strip->rows;

    if (strip->first < front->pivots) {
      for (SalvoOffset c = 0; c < s->columns; c++) memcpy(part + c * TILE, y + strip->first + c * f->n, sizeof(*part) * rows);
      if (strip->first) SalvoGemm("N", "N", rows, s->columns, strip->first, -1, a, ld, y, f->n, 1, part, TILE);
      SalvoGemm("N", "N", rows, s->columns, rows, 1, a + (SalvoOffset)strip->first * ld, ld, part, TILE, 0, y + strip->first, f->n);
    } else {
      const SalvoIndex *border = f->borders + front->border + strip->first - front->pivots;

      SalvoGemm("N", "N", rows, s->columns, front->pivots, 1, a, ld, y, f->n, 0, part, TILE);
      for (SalvoOffset c = 0; c < s->columns; c++) {
        for (SalvoIndex i = 0; i < rows; i++) s->work[border[i] + c * f->n] -= part[i + c * TILE];
      }
    }
  }
}

static void Backward(const SalvoSweeps *s, const SalvoFront *front, int side)
{
  const SalvoFactors *f = &s->factors;
  SalvoScalar        *x = s->work + front->first, part[TILE * SALVO_SOLVE_COLUMNS];

  for (SalvoIndex k = front->pivots ? front->strips - 1 : -1; k >= 0; k--) {
    const SalvoStrip   strip = f->strips[front->strip + k];
    const SalvoScalar *a = f->arena + SalvoStripOffset(strip, front->pivots, side);
    const SalvoIndex   ld = SalvoStripStride(strip), rows = strip.rows;

    for (SalvoOffset c = 0; c < s->columns; c++) {
      for (SalvoIndex i = 0; i < rows; i++) part[i + c * TILE] = s->work[SalvoFrontPosition(front, f->borders, strip.first + i) + c * f->n];
    }
    if (strip.first < front->pivots) {
      SalvoGemm("T", "N", rows, s->columns, rows, 1, a + (SalvoOffset)strip.first * ld, ld, part, TILE, 0, x + strip.first, f->n);
      if (strip.first) SalvoGemm("T", "N", strip.first, s->columns, rows, -1, a, ld, x + strip.first, f->n, 1, x, f->n);
    } else SalvoGemm("T", "N", front->pivots, s->columns, rows, -1, a, ld, part, TILE, 1, x, f->n);
  }
}

SalvoOffset SalvoHostSolveWorkspace(const SalvoSweeps *s)
{
  return (SalvoOffset)s->factors.n * s->columns;
}

int SalvoHostSolve(const SalvoSweeps *s, SalvoStream stream)
{
  const SalvoFactors *f = &s->factors;
  const int           in = s->transpose, out = !s->transpose;

  for (SalvoOffset c = 0; c < s->columns; c++) {
    for (SalvoIndex k = 0; k < f->n; k++) {
      s->work[k + c * f->n] = s->b[f->order[in][k] + c * s->ldb] * (s->forward ? f->scale[in][f->order[in][k]] : 1);
    }
  }
  for (SalvoIndex k = 0; s->forward && k < s->frontCount; k++) Forward(s, &f->fronts[k], !f->symmetric && in);
  for (SalvoOffset c = 0; s->forward && f->symmetric && c < s->columns; c++) {
    for (SalvoIndex k = 0; k < f->n; k++) s->work[k + c * f->n] *= f->pivots[k] < 0 ? -1 : 1;
  }
  for (SalvoIndex k = s->frontCount - 1; s->backward && k >= 0; k--) Backward(s, &f->fronts[k], !f->symmetric && out);
  for (SalvoOffset c = 0; c < s->columns; c++) {
    for (SalvoIndex k = 0; k < f->n; k++) {
      SalvoScalar *x = &s->x[f->order[out][k] + c * s->ldx];

      *x = (s->accumulate ? *x : 0) + s->work[k + c * f->n] * (s->backward ? f->scale[out][f->order[out][k]] : 1);
    }
  }
  return 0;
}
