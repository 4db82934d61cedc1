#include "collection.h"

PetscErrorCode CollectionVisit(PetscErrorCode (*visit)(const char *name, void *context), void *context, int *visited)
{
  const char *folder = getenv("SALVO_MATRICES");
  char        line[PETSC_MAX_PATH_LEN], name[128], field[32];
  FILE       *index;

  PetscFunctionBeginUser;
  *visited = 0;
  PetscCall(PetscSNPrintf(line, sizeof(line), "%s/INDEX.tsv", folder ? folder : "../shared/matrices"));
  if (!(index = fopen(line, "r"))) PetscFunctionReturn(PETSC_SUCCESS);
  while (fgets(line, sizeof(line), index)) {
    if (sscanf(line, "%127s %*d %*d %*d %31s", name, field) != 2 || !strcmp(field, "complex")) continue;
    PetscCall(visit(name, context));
    ++*visited;
  }
  fclose(index);
  PetscFunctionReturn(PETSC_SUCCESS);
}
