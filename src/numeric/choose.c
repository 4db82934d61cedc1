/* The choices that "auto" stands for. */
#include "numeric.h"

/* Up to this many unknowns minimum degree fills about as much as nested dissection, in half the time. The GPU needs
   dissection's short chains of dependent fronts much sooner than the host needs its lower fill. */
#define AMD_FOR_HOST 5000
#define AMD_FOR_GPU  500

/* Seconds for one factorization and one solve. */
#define HOST_PER_FLOP  2e-11
#define HOST_PER_ENTRY 1.8e-9
#define HOST_PER_TASK  8e-8
#define GPU_FIXED      5e-5
#define GPU_PER_LINK   1.2e-5 /* of the plan's chain */
#define CROSSING       3e-5   /* extra, when the operands live on the other side */

PetscErrorCode SalvoChooseOrdering(SalvoSolver *solver)
{
  const char *noDevice = "not asked for";

  PetscFunctionBegin;
  if (solver->options.backend != SALVO_BACKEND_HOST) PetscCall(SalvoDeviceCheck(&noDevice));
  PetscCheck(!noDevice || solver->options.backend != SALVO_BACKEND_CUDA, PETSC_COMM_SELF, PETSC_ERR_GPU,
             "The cuda back end was asked for, but %s", noDevice);
  if (solver->options.ordering == SALVO_ORDERING_AUTO) {
    solver->options.ordering =
        solver->matrix.pattern.n <= (noDevice ? AMD_FOR_HOST : AMD_FOR_GPU) ? SALVO_ORDERING_AMD : SALVO_ORDERING_DISSECTION;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HostIsFaster(const SalvoPlan *plan, PetscBool deviceOperands)
{
  const double host = HOST_PER_FLOP * plan->flops + HOST_PER_ENTRY * (double)plan->factorSize + HOST_PER_TASK * plan->taskCount;

  return host + (deviceOperands ? CROSSING : -CROSSING) < GPU_FIXED + GPU_PER_LINK * plan->chain;
}

/* Made once, from the first plan: escalating never changes the back end. */
PetscErrorCode SalvoChooseBackend(SalvoSolver *solver)
{
  PetscBool onDevice = solver->options.backend == SALVO_BACKEND_CUDA;

  PetscFunctionBegin;
  solver->backendReason = "as asked";
  if (solver->options.backend == SALVO_BACKEND_AUTO) {
    const char *noDevice;

    PetscCall(SalvoDeviceCheck(&noDevice));
    onDevice = !noDevice && !HostIsFaster(&solver->plan, solver->options.deviceOperands);
    solver->backendReason = noDevice ? noDevice : onDevice ? "faster for this system" : "too little independent work for the GPU";
  }
  solver->engine = (SalvoEngine){.backend = &SalvoHostBackend, .limit = solver->options.memoryLimit};
#ifdef SALVO_HAVE_CUDA
  if (onDevice) solver->engine.backend = &SalvoCudaBackend;
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
