/* Runs a factor's work on its first rank, and tells the others how it went. An error on one rank is raised on all, so that none waits for
   a rank that has left. */
#include <sched.h>
#include "factor.h"

/* A waiting rank stays awake for a while, longer if it has a core. Then it sleeps for a share of the time that it has waited so far. */
#define AWAKE_SECONDS 2e-4
#define AWAKE_ON_CORE 0.1
#define SLEEP_SHARE   0.02
#define LONGEST_SLEEP 1e-3

typedef struct {
  PetscErrorCode code;
  char           text[512];
} Fault;

/* The summary's strings lie at other addresses in other processes. */
typedef struct {
  Fault        fault;
  SalvoSummary summary;
  SalvoNames   names;
} Report;

static PetscErrorCode Record(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code, PetscErrorType type,
                             const char *text, void *context)
{
  Fault *fault = context;

  if (type == PETSC_ERROR_INITIAL) snprintf(fault->text, sizeof(fault->text), "%s", text ? text : function);
  return code;
}

static PetscErrorCode Attempt(Mat F, SalvoJob *job, void *context, Fault *fault)
{
  PetscFunctionBegin;
  PetscCall(PetscPushErrorHandler(Record, fault));
  fault->code = job(F, context);
  PetscCall(PetscPopErrorHandler());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WaitAsleep(MPI_Request *request, double awake)
{
  const double begin = MPI_Wtime();

  PetscFunctionBegin;
  for (int done = 0;;) {
    PetscCallMPI(MPI_Test(request, &done, MPI_STATUS_IGNORE));
    if (done) PetscFunctionReturn(PETSC_SUCCESS);

    const double waited = MPI_Wtime() - begin;

    if (waited < awake) (void)sched_yield();
    else PetscCall(PetscSleep(PetscMin(SLEEP_SHARE * waited, LONGEST_SLEEP)));
  }
}

static PetscErrorCode WriteReport(Mat F, Report *report)
{
  const MatSalvoInfo *info = &report->summary.info;

  PetscFunctionBegin;
  PetscCall(SalvoFactorSummarize(F, &report->summary));
  PetscCall(PetscStrncpy(report->names.backend, info->backend, sizeof(report->names.backend)));
  PetscCall(PetscStrncpy(report->names.reason, info->backendReason, sizeof(report->names.reason)));
  PetscCall(PetscStrncpy(report->names.ordering, info->ordering, sizeof(report->names.ordering)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void KeepReport(Mat_Salvo *salvo, const Report *report)
{
  salvo->names = report->names;
  salvo->told = report->summary;
  salvo->told.info.backend = salvo->names.backend;
  salvo->told.info.backendReason = salvo->names.reason;
  salvo->told.info.ordering = salvo->names.ordering;
}

/* Collective. The first resultBytes of the context are the job's result, which every rank gets. */
PetscErrorCode SalvoRunOnFirst(Mat F, SalvoJob *job, void *context, int resultBytes)
{
  Mat_Salvo  *salvo = F->data;
  MPI_Comm    comm = PetscObjectComm((PetscObject)F);
  MPI_Request request;
  Report      report = {};

  if (salvo->ranks == 1) return job(F, context);
  PetscFunctionBegin;
  if (!salvo->rank) {
    SalvoThreadsActFor(salvo->ranks);
    PetscCall(Attempt(F, job, context, &report.fault));
    SalvoThreadsActFor(1);
    PetscCall(WriteReport(F, &report));
  }
  PetscCallMPI(MPI_Ibcast(&report, sizeof(report), MPI_BYTE, 0, comm, &request));
  PetscCall(WaitAsleep(&request, SalvoWaitersKeepCores(salvo->ranks) ? AWAKE_ON_CORE : AWAKE_SECONDS));
  KeepReport(salvo, &report);
  PetscCheck(!report.fault.code, comm, report.fault.code, "%s", report.fault.text);
  if (resultBytes) PetscCallMPI(MPI_Bcast(context, resultBytes, MPI_BYTE, 0, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective, for a job that is not. */
PetscErrorCode SalvoRunOnEach(Mat F, SalvoJob *job, void *context)
{
  const Mat_Salvo *salvo = F->data;
  MPI_Comm         comm = PetscObjectComm((PetscObject)F);
  Fault            fault = {};

  PetscFunctionBegin;
  PetscCall(Attempt(F, job, context, &fault));

  PetscMPIInt failed = fault.code ? salvo->rank : salvo->ranks;

  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, comm));
  if (failed == salvo->ranks) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(&fault, sizeof(fault), MPI_BYTE, failed, comm));
  SETERRQ(comm, fault.code, "On rank %d: %s", failed, fault.text);
}
