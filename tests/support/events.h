/* Counts of log events. An override that is lost still gives right answers, so only these show that Salvo's code ran. */
#pragma once

#include <petscsys.h>

/* How often the event ran since the last call with its name; 0 in a build without it. Needs PetscLogDefaultBegin(). */
PETSC_EXTERN PetscErrorCode EventsTake(const char *name, int *count);

/* Takes the count and fails, naming the situation, if it differs. */
PETSC_EXTERN PetscErrorCode EventsExpect(const char *name, int expected, const char *situation);
