/* The launchers behind the cuda back end. */
#pragma once

#include <salvo/private/backend.h>

SALVO_EXTERN_C_BEGIN

int         SalvoCudaCopy(const SalvoCopy *copy, SalvoStream stream);
int         SalvoCudaJoin(SalvoStream *side, SalvoStream stream);
int         SalvoCudaGather(const SalvoGather *gather, SalvoStream stream);
int         SalvoCudaCompare(const SalvoComparison *comparison, SalvoStream stream);
int         SalvoCudaExpand(const SalvoExpansion *expansion, SalvoStream stream);
int         SalvoCudaShift(const SalvoShift *shift, SalvoStream stream);
int         SalvoCudaScale(const SalvoValues *values, SalvoStream stream);
int         SalvoCudaResidual(const SalvoResidual *residual, SalvoStream stream);
int         SalvoCudaFactor(const SalvoFactorStage *stage, SalvoStream stream);
SalvoOffset SalvoCudaSolveWorkspace(const SalvoSweeps *sweeps);
int         SalvoCudaSolve(const SalvoSweeps *sweeps, SalvoStream stream);
int         SalvoCudaSearchAssemble(const SalvoSearchLevel *level, SalvoStream stream);
int         SalvoCudaSearchPanel(const SalvoSearchLevel *level, SalvoStream stream);
int         SalvoCudaSearchUpdate(const SalvoSearchLevel *level, SalvoStream stream);
int         SalvoCudaDenseFactor(const SalvoDenseSet *set, SalvoStream stream);
int         SalvoCudaDenseWatch(const SalvoDenseWatch *watch, SalvoStream stream);
int         SalvoCudaDenseSolve(const SalvoDenseSolve *solve, SalvoStream stream);

SALVO_EXTERN_C_END
