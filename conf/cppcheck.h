/* What cppcheck must know of PETSc's macros. It takes minutes over PETSc's own headers. */
#define PETSC_VERSION_LT(...) 0
#define PETSC_VERSION_GE(major, minor, patch) ((minor) <= 26)
#define PetscDefined(name)    CPPCHECK_##name
#define CPPCHECK_USE_REAL_DOUBLE 1
#define CPPCHECK_HAVE_CUDA       1
#define PETSC_EXTERN          extern
#define PETSC_INTERN          extern
#define PETSC_ATTRIBUTE_FORMAT(...)
#define PetscInt_FMT   "d"
#define PetscInt64_FMT "ld"
#define PetscCount_FMT "td"
#define PetscFunctionBegin
#define PetscFunctionBeginUser
#define PetscFunctionReturn(value) return value
#define SETERRQ(comm, code, ...)   return PetscError(comm, code, __VA_ARGS__)
#define PetscCheck(condition, ...)                                                                                                         \
  do {                                                                                                                                     \
    if (!(condition)) SETERRQ(__VA_ARGS__);                                                                                                \
  } while (0)
