/* Refuses a PETSc other than the one that the library was built for. Its structures, integers and communicators may all differ, so the calls
   here depend on none of those, and avoid PetscCall(), whose errors carry a communicator. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include "factor.h"

/* The packages that add members to PETSc's objects. */
static const char *const packages[] = {"cuda", "hip", "sycl", "viennacl", "kokkos", "saws"};

typedef struct {
  int  major, minor, indexBits;
  bool isComplex, single, debug, openMpi, has[PETSC_STATIC_ARRAY_LENGTH(packages)];
} Build;

static Build Expected(void)
{
  Build build = {.major = PETSC_VERSION_MAJOR,
                 .minor = PETSC_VERSION_MINOR,
                 .indexBits = 8 * sizeof(PetscInt),
                 .isComplex = SALVO_COMPLEX,
                 .single = SALVO_SINGLE,
                 .debug = PetscDefined(USE_DEBUG) && !PetscDefined(HAVE_THREADSAFETY)};

#ifdef OPEN_MPI
  build.openMpi = true;
#endif
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(packages); k++) {
    char word[16];

    snprintf(word, sizeof(word), ":%s:", packages[k]);
    build.has[k] = strstr(PETSC_HAVE_PACKAGES, word);
  }
  return build;
}

/* A result has room for any width of PetscInt or PetscBool, and starts as zero; on a little-endian machine it then reads right. A call
   that fails leaves a zero, which matches no build. */
static Build Running(void)
{
  union {
    PetscInt64 room;
    PetscInt   number;
    PetscBool  flag;
  } major = {}, minor = {}, found = {};
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN;
  size_t        indexBytes = 0, scalarBytes = 0;
  char          mpi[8192] = ""; /* MPICH's limit, the larger */

  (void)PetscGetVersionNumber(&major.number, &minor.number, NULL, NULL);
  (void)PetscDataTypeGetSize(PETSC_INT, &indexBytes);
  (void)PetscDataTypeFromString("scalar", &scalar, &found.flag);
  (void)PetscDataTypeGetSize(scalar, &scalarBytes);
#if !PetscDefined(HAVE_MPIUNI)
  (void)MPI_Get_library_version(mpi, &(int){0});
#endif

  Build build = {.major = (int)major.room,
                 .minor = (int)minor.room,
                 .indexBits = 8 * (int)indexBytes,
                 .isComplex = scalar == PETSC_COMPLEX,
                 .single = scalarBytes == (scalar == PETSC_COMPLEX ? 2 : 1) * sizeof(float),
                 .debug = dlsym(RTLD_DEFAULT, "petscstack"),
                 .openMpi = strstr(mpi, "Open MPI")};

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(packages); k++) {
    found.room = 0;
    (void)PetscHasExternalPackage(packages[k], &found.flag);
    build.has[k] = found.room;
  }
  return build;
}

enum { TEXT_SIZE = 256 };

static void Describe(Build build, char text[TEXT_SIZE])
{
  int length = snprintf(text, TEXT_SIZE, "%d.%d, %d-bit indices, %s %s scalars, %s, %s", build.major, build.minor, build.indexBits,
                        build.isComplex ? "complex" : "real", build.single ? "single" : "double", build.debug ? "debug" : "optimised",
                        build.openMpi ? "Open MPI" : "not Open MPI");

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(packages); k++) {
    if (build.has[k]) length += snprintf(text + length, TEXT_SIZE - length, ", %s", packages[k]);
  }
}

PetscErrorCode SalvoCheckPetsc(void)
{
  char expected[TEXT_SIZE], running[TEXT_SIZE];

  Describe(Expected(), expected);
  Describe(Running(), running);
  if (strcmp(expected, running)) fprintf(stderr, "This program runs on PETSc %s.\n", running);
  /* Python keeps its PETSc's symbols to itself, so a library for another one gets a second copy, which nobody has started. */
  else if (PETSC_COMM_WORLD == MPI_COMM_NULL) fprintf(stderr, "This program runs on another PETSc, or has not called PetscInitialize().\n");
  else return PETSC_SUCCESS;
  fprintf(stderr, "This libsalvo.so is for PETSc %s.\nBuild Salvo with PETSC_DIR naming the program's PETSc.\n", expected);
  return PETSC_ERR_LIB;
}
