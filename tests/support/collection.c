#include "collection.h"

PetscErrorCode CollectionRead(int *count, CollectionEntry *entries[])
{
  const char *folder = getenv("SALVO_MATRICES");
  char        path[PETSC_MAX_PATH_LEN], line[1024];
  FILE       *index;

  PetscFunctionBeginUser;
  *count = 0;
  *entries = NULL;
  PetscCall(PetscSNPrintf(path, sizeof(path), "%s/INDEX.tsv", folder ? folder : "../shared/matrices"));
  if (!(index = fopen(path, "r"))) PetscFunctionReturn(PETSC_SUCCESS);
  for (int number = 1; fgets(line, sizeof(line), index); number++) {
    if (number == 1) continue;
    PetscCall(PetscRealloc(++*count * sizeof(**entries), entries));

    CollectionEntry *e = *entries + *count - 1;
    const int        fields = sscanf(line, "%63s %d %d %*d %15s %15s %*s %*d %*d %*d %15s %lf", e->name, &e->rows, &e->columns, e->field,
                                     e->symmetry, e->superlu, &e->condition);

    if (fields == 6) e->condition = 0;
    PetscCheck(fields >= 6, PETSC_COMM_SELF, PETSC_ERR_FILE_UNEXPECTED, "%s, line %d: too few fields", path, number);
  }
  fclose(index);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CollectionVisit(PetscErrorCode (*visit)(const char *name, void *context), void *context, int *visited)
{
  CollectionEntry *entries;
  int              count;

  PetscFunctionBeginUser;
  *visited = 0;
  PetscCall(CollectionRead(&count, &entries));
  for (int k = 0; k < count; k++) {
    if (!PetscDefined(USE_COMPLEX) && !strcmp(entries[k].field, "complex")) continue;
    PetscCall(visit(entries[k].name, context));
    ++*visited;
  }
  PetscCall(PetscFree(entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}
