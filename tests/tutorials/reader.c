static const char help[] = "Reads small matrix files of every kind, sound and damaged.\n";

#include <unistd.h>
#include <zlib.h>
#include <check.h>

#define BANNER "%%MatrixMarket matrix "
#define REAL   BANNER "coordinate real general\n"

static const char path[] = "a ${PETSC_DIR} 'matrix\".mtx";

/* The mode is zlib's: "wT" writes plain text. */
static PetscErrorCode Write(const char *mode, const char *text)
{
  gzFile file = gzopen(path, mode);

  PetscFunctionBeginUser;
  PetscCheck(file && gzputs(file, text) >= 0 && gzclose(file) == Z_OK, PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "Cannot write %s", path);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectValues(PetscInt rows, PetscInt columns, const PetscScalar byRows[])
{
  Mat      A;
  PetscInt m, n;

  PetscFunctionBeginUser;
  PetscCall(MatrixRead(path, &A));
  PetscCall(MatGetSize(A, &m, &n));
  Expect(m == rows && n == columns, "the size is %d x %d", (int)m, (int)n);
  for (PetscInt k = 0; k < rows * columns && m == rows && n == columns; k++) {
    PetscScalar value;

    PetscCall(MatGetValue(A, k / n, k % n, &value));
    Expect(value == byRows[k], "entry (%d, %d) is " SCALAR_FMT ", not " SCALAR_FMT, (int)(k / n), (int)(k % n), SCALAR_PARTS(value),
           SCALAR_PARTS(byRows[k]));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectRefusal(const char *name, const char *cause)
{
  const char *message;
  Mat         A = NULL;

  PetscFunctionBeginUser;
  PetscCall(ErrorCatchBegin());
  const PetscErrorCode status = MatrixRead(name, &A);

  PetscCall(ErrorCatchEnd(&message));
  Expect(status && !A && strstr(message, name) && strstr(message, cause), "expected \"%s\", got \"%s\"", cause, message);
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sound(void)
{
  const struct {
    const char *text;
    PetscInt    rows, columns;
    PetscScalar byRows[9];
  } files[] = {
      {REAL "% a comment\n2 3 3\n1 1 1.5\n2 3 -2e-3\n1 2 4\n", 2, 3, {1.5, 4, 0, 0, 0, -2e-3}},
      {REAL "1 1 3\n1 1 1\n1 1 2\n1 1 4", 1, 1, {7}},
      {REAL "2 2 0\n", 2, 2, {0}},
      {REAL "0 0 0\n", 0, 0, {0}},
      {"%%matrixmarket MATRIX Coordinate Real General\r\n\r\n 2\t2 2 \r\n1 1 +.5D+01\r\n\r\n%\r\n02 2 3.\r\n\r\n", 2, 2, {5, 0, 0, 3}},
      {"\xef\xbb\xbf" REAL "1 1 1\n1 1 2\n", 1, 1, {2}},
      {BANNER "coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 -7\n", 2, 2, {3, -7, -7, 0}},
      {BANNER "coordinate real hermitian\n2 2 2\n1 2 5\n2 2 1\n", 2, 2, {0, 5, 5, 1}},
      {BANNER "coordinate real skew-symmetric\n2 2 1\n2 1 4\n", 2, 2, {0, -4, 4, 0}},
      {BANNER "coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", 2, 2, {0, 1, 1, 1}},
      {BANNER "array real general\n2 3\n1\n2\n3\n0\n5\n6\n", 2, 3, {1, 3, 5, 2, 0, 6}},
      {BANNER "array integer symmetric\n3 3\n1\n2\n3\n4\n5\n6\n", 3, 3, {1, 2, 3, 2, 4, 5, 3, 5, 6}},
      {BANNER "array real skew-symmetric\n3 3\n1\n2\n3\n", 3, 3, {0, -1, -2, 1, 0, -3, 2, 3, 0}},
#if SALVO_COMPLEX
      {BANNER "coordinate complex general\n1 2 3\n1 1 1 2\n1 2 0 -3\n1 1 1D0 .5\n", 1, 2, {2 + 2.5 * I, -3 * I}},
      {BANNER "coordinate complex symmetric\n2 2 2\n1 1 3 1\n2 1 -7 2\n", 2, 2, {3 + I, -7 + 2 * I, -7 + 2 * I, 0}},
      {BANNER "coordinate complex hermitian\n2 2 2\n1 1 3 0\n2 1 -7 2\n", 2, 2, {3, -7 - 2 * I, -7 + 2 * I, 0}},
      {BANNER "coordinate complex skew-symmetric\n2 2 1\n2 1 4 1\n", 2, 2, {0, -4 - I, 4 + I, 0}},
      {BANNER "array complex hermitian\n2 2\n1 0\n0 2\n3 0\n", 2, 2, {1, -2 * I, 2 * I, 3}},
#endif
  };
  char longComment[10000];

  PetscFunctionBeginUser;
  FOR_EACH(k, files) {
    for (int gzip = 0; gzip < 2; gzip++) {
      Describe("file %zu%s", k, gzip ? ", compressed" : "");
      PetscCall(Write(gzip ? "w" : "wT", files[k].text));
      PetscCall(ExpectValues(files[k].rows, files[k].columns, files[k].byRows));
    }
  }
  Describe("a long comment");
  snprintf(longComment, sizeof longComment, "%s%%%09000d\n1 1 1\n1 1 8\n", REAL, 1);
  PetscCall(Write("wT", longComment));
  PetscCall(ExpectValues(1, 1, (PetscScalar[]){8}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Damaged(void)
{
  const char *const files[][2] = {
      {"", "line 1: neither a Matrix Market file"},
      {"1 1 1\n1 1 1\n", "line 1: neither a Matrix Market file"},
      {BANNER "coordinate real\n", "line 1: expected"},
      {BANNER "coordinate real general\r1 1 1\r1 1 1\r", "line 1: the byte 0x0D in the banner"},
      {BANNER "coordinate real\xc2\xa0general\n", "line 1: the byte 0xC2 in the banner"},
      {BANNER "coordinate rational general\n", "line 1: unknown field \"rational\""},
      {BANNER "array pattern general\n", "line 1: an array cannot be a pattern"},
      {REAL "% no sizes\n", "line 3: expected the sizes"},
      {REAL "-2 2 0\n", "line 2: the row count -2 is outside"},
      {REAL "2 99999999999999999999 0\n", "line 2: the column count 99999999999999999999 is outside"},
      {BANNER "coordinate real symmetric\n2 3 0\n", "line 2: a symmetric matrix must be square"},
      {REAL "2 2 2000000000\n1 1 1\n", "line 4: the file ends after 1 of its 2000000000 entries"},
      {REAL "2 2 1\n1 1 1\n2 2 1\n", "line 4: more than the 1 entries"},
      {REAL "2 2 1\n0 1 1\n", "line 3: the row 0 is outside 1 to 2"},
      {REAL "2 2 1\n1 3 1\n", "line 3: the column 3 is outside 1 to 2"},
      {REAL "2 2 1\n1.5 1 1\n", "line 3: the row \"1.5\" is not a whole number"},
      {REAL "2 2 1\n1 1\n", "line 3: expected \"ROW COLUMN VALUE\""},
      {REAL "2 2 1\n1 1 1 0\n", "line 3: expected \"ROW COLUMN VALUE\""},
      {REAL "2 2 1\n1 1 1,5\n", "line 3: the value \"1,5\" is not a number"},
      {REAL "2 2 1\n1 1 nan\n", "line 3: the value nan is not finite"},
      {REAL "2 2 1\n1 1 1e999\n", "line 3: the value 1e999 is not finite"},
      {BANNER "coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "line 4: entries on both sides of the diagonal"},
      {BANNER "coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "line 3: a skew-symmetric matrix has a zero diagonal"},
#if SALVO_COMPLEX
      {BANNER "coordinate complex general\n1 1 1\n1 1 1\n", "line 3: expected \"ROW COLUMN REAL IMAGINARY\""},
      {BANNER "array complex general\n1 1\n1 inf\n", "line 3: the value inf is not finite"},
      {BANNER "coordinate complex hermitian\n1 1 1\n1 1 1 2\n", "line 3: a hermitian matrix has a real diagonal"},
#else
      {BANNER "coordinate complex general\n1 1 1\n1 1 1 0\n", "line 1: the matrix is complex"},
#endif
#if SALVO_SINGLE
      {REAL "2 2 1\n1 1 -1e39\n", "line 3: the value -1e39 is too large"},
#endif
  };

  PetscFunctionBeginUser;
  FOR_EACH(k, files) {
    Describe("file %zu", k);
    PetscCall(Write("wT", files[k][0]));
    PetscCall(ExpectRefusal(path, files[k][1]));
  }
  Describe("cut short");
  PetscCall(Write("w", REAL "2 2 2\n1 1 1.25\n2 2 1.75\n"));
  Expect(!truncate(path, 50), "truncate failed");
  PetscCall(ExpectRefusal(path, "the compressed data is cut short"));
  Describe("not a file");
  PetscCall(ExpectRefusal("absent.mtx", "No such file"));
  PetscCall(ExpectRefusal(".", "Is a directory"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Binary(void)
{
  Mat         A;
  PetscViewer viewer;
  const off_t values = (4 + 2 + 3) * sizeof(PetscInt); /* where they start */

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(2, (PetscScalar[]){1, 0, -3, 0.1}, &A));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_SELF, "matrix.bin", FILE_MODE_WRITE, &viewer));
  PetscCall(MatView(A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(MatDestroy(&A));
  Expect(!rename("matrix.bin", path), "rename failed");
  PetscCall(ExpectValues(2, 2, (PetscScalar[]){1, -3, 0, 0.1}));
  Expect(!truncate(path, values + 3 * (sizeof(PetscScalar) == 8 ? 16 : 8)), "truncate failed");
  PetscCall(ExpectRefusal(path, "its scalars have"));
  Expect(!truncate(path, values + 4), "truncate failed");
  PetscCall(ExpectRefusal(path, "cut short"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {{"sound", Sound}, {"damaged", Damaged}, {"binary", Binary}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:

TEST*/
