static const char help[] = "Reads seeded mutations of matrix files under a cap on memory. -mutants N tries more.\n";

#include <sys/resource.h>
#include <unistd.h>
#include <check.h>

#define BANNER "%%MatrixMarket matrix "

enum { ROOM = 1024, SPARE_BYTES = 1 << 25 };

static const char        path[] = "mutant.mtx";
static const char *const originals[] = {
    BANNER "coordinate real general\n% a comment\n3 3 4\n1 1 1.5\n2 3 -2e-3\n3 2 4D0\n1 1 7\n",
    BANNER "coordinate pattern symmetric\n4 4 3\n1 1\n3 2\n4 1\n",
    BANNER "coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 3 -1\n",
    BANNER "array integer skew-symmetric\n3 3\n1\n2\n3\n",
    BANNER "array real general\r\n2 1\r\n.5\r\n-1\r\n",
    BANNER "coordinate real general\n2000000000 2 1\n1 1 1\n",
};
static const char *const insertions[] = {"0",    "9",   "-",        " ",     "\n",         "%",
                                         "e308", "nan", "\x1f\x8b", "99999", "2147483646", "9223372036854775807"};

/* Inserts a word, changes a byte, or cuts some out. Returns the new length. */
static size_t Mutate(char *text, size_t length, uint64_t *state)
{
  const size_t from = RandomUniform(state) < 0.2 ? 0 : PetscMin(length - 1, sizeof BANNER + 18),
               at = from + (size_t)(RandomUniform(state) * (length - from));
  const double kind = RandomUniform(state), pick = RandomUniform(state);
  const char  *word = insertions[(size_t)(pick * PETSC_STATIC_ARRAY_LENGTH(insertions))];
  const size_t added = kind < 0.6 ? strlen(word) : 0, cut = kind > 0.8 ? PetscMin(1 + (size_t)(pick * 6), length - at) : 0;

  memmove(text + at + added, text + at + cut, length - at - cut);
  memcpy(text + at, word, added);
  if (!added && !cut) text[at] = (char)(pick * 256);
  return length + added - cut;
}

/* A size line may promise two thousand million rows. AddressSanitizer needs more room than that for itself. */
static PetscErrorCode CapMemory(struct rlimit *before)
{
  FILE *sizes = fopen("/proc/self/statm", "r");
  long  pages = 0;

  PetscFunctionBeginUser;
  PetscCheck(sizes && fscanf(sizes, "%ld", &pages) == 1 && !fclose(sizes) && !getrlimit(RLIMIT_AS, before), PETSC_COMM_SELF, PETSC_ERR_SYS,
             "Cannot read the process's size");
#ifndef __SANITIZE_ADDRESS__
  PetscCheck(!setrlimit(RLIMIT_AS, &(struct rlimit){pages * getpagesize() + SPARE_BYTES, before->rlim_max}), PETSC_COMM_SELF, PETSC_ERR_SYS,
             "Cannot cap the memory");
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Mutants(void)
{
  PetscInt      count = 5000, read = 0;
  struct rlimit before;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-mutants", &count, NULL));
  PetscCall(CapMemory(&before));
  for (PetscInt seed = 0; seed < count; seed++) {
    uint64_t    state = Hash(seed);
    char        text[ROOM];
    size_t      length = strlen(strcpy(text, originals[seed % PETSC_STATIC_ARRAY_LENGTH(originals)]));
    FILE       *file = fopen(path, "w");
    const char *message;
    Mat         A = NULL;

    for (int k = 0; k <= seed % 3; k++) length = Mutate(text, length, &state);
    PetscCheck(file && fwrite(text, 1, length, file) == length && !fclose(file), PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "Cannot write %s",
               path);
    Describe("seed %d", (int)seed);
    PetscCall(ErrorCatchBegin());
    const PetscErrorCode status = MatrixRead(path, &A);

    PetscCall(ErrorCatchEnd(&message));
    Expect(status ? !A && strstr(message, path) : A != NULL, "error %d: \"%s\"", (int)status, message);
    read += !status;
    PetscCall(MatDestroy(&A));
  }
  PetscCheck(!setrlimit(RLIMIT_AS, &before), PETSC_COMM_SELF, PETSC_ERR_SYS, "Cannot lift the cap");
  Expect(read > count / 50 && read < count / 2, "%d were read", (int)read);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"mutants", Mutants}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:

TEST*/
