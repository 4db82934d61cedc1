#include "events.h"

enum { MAX_EVENTS = 2048 };

PetscErrorCode EventsTake(const char *name, int *count)
{
  static int         taken[MAX_EVENTS];
  PetscLogEvent      event;
  PetscEventPerfInfo info;

  PetscFunctionBeginUser;
  *count = 0;
  PetscCall(PetscLogEventGetId(name, &event));
  if (event < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(event < MAX_EVENTS, PETSC_COMM_SELF, PETSC_ERR_SUP, "Too many events");
  PetscCall(PetscLogEventGetPerfInfo(PETSC_DETERMINE, event, &info));
  *count = info.count - taken[event];
  taken[event] = info.count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EventsExpect(const char *name, int expected, const char *situation)
{
  int count;

  PetscFunctionBeginUser;
  PetscCall(EventsTake(name, &count));
  PetscCheck(count == expected, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s: %s ran %d times, not %d", situation, name, count, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}
