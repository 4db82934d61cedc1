/* Reads matrix files: Matrix Market, parsed here, and PETSc's binary format. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>
#include <zlib.h>
#include "tutorial.h"

enum {
  MAX_WORDS = 6,
  MOST_EMPTY = 100000
}; /* more empty rows or columns than that are a wrong size line, which could exhaust the memory */
enum { COORDINATE, ARRAY };
enum { REAL, DOUBLE, INTEGER, PATTERN, COMPLEX };
enum { GENERAL, SYMMETRIC, HERMITIAN, SKEW };

static const char *const formats[] = {"coordinate", "array", NULL};
static const char *const fields[] = {"real", "double", "integer", "pattern", "complex", NULL};
static const char *const symmetries[] = {"general", "symmetric", "hermitian", "skew-symmetric", NULL};

typedef struct {
  const char    *path;
  gzFile         file;
  long           lineNumber;
  char           line[4096];
  char          *words[MAX_WORDS]; /* of the current line */
  int            wordCount;        /* 0 at the end of the file */
  int            format, field, symmetry;
  PetscInt       rows, columns;
  PetscInt64     declared;               /* entries that the size line promises */
  int            side;                   /* of the diagonal, for a file that stores one triangle; 0 until known */
  PetscSegBuffer rowOf, columnOf, value; /* grow as entries arrive, so a wrong size line costs no memory */
} Reader;

#define Require(reader, condition, format, ...)                                                                                            \
  PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_FILE_UNEXPECTED, "%s, line %ld: " format, (reader)->path,                               \
             (reader)->lineNumber, ##__VA_ARGS__)

/* Reads as much of a line as fits. *whole says whether that reached its end; line[0] is 0 at the end of the file. */
static PetscErrorCode ReadPiece(Reader *reader, PetscBool *whole)
{
  const z_off_t start = gztell(reader->file);
  int           status;

  PetscFunctionBeginUser;
  if (gzeof(reader->file) || !gzgets(reader->file, reader->line, sizeof reader->line)) reader->line[0] = 0;
  const size_t    length = strlen(reader->line);
  const PetscBool ended = (PetscBool)(length && reader->line[length - 1] == '\n');

  (void)gzerror(reader->file, &status);
  Require(reader, status != Z_ERRNO, "%s", strerror(errno));
  Require(reader, ended || status == Z_OK, "the compressed data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged");
  Require(reader, gztell(reader->file) - start == (z_off_t)length, "a zero byte; Matrix Market is ASCII text");
  *whole = (PetscBool)(ended || length < sizeof reader->line - 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A banner looks right on the screen even with a no-break space in it, or a lone carriage return at its end. */
static PetscErrorCode RequirePlainBanner(Reader *reader)
{
  const char *at = strstr(reader->line, "%%MatrixMarket");

  PetscFunctionBeginUser;
  while (at && (isprint((unsigned char)*at) || *at == '\t')) at++;
  Require(reader, !at || !at[strspn(at, " \t\r\n")],
          "the byte 0x%02X in the banner; Matrix Market is ASCII text, with LF or CRLF line ends", (unsigned char)*at);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Splits the next line that has any words, passing over comments once the banner is behind. */
static PetscErrorCode ReadWords(Reader *reader, PetscBool skipComments)
{
  PetscFunctionBeginUser;
  for (reader->wordCount = 0; !reader->wordCount;) {
    PetscBool whole;
    char     *rest = reader->line, *word;

    reader->lineNumber++;
    PetscCall(ReadPiece(reader, &whole));
    if (!reader->line[0]) break;
    if (skipComments && reader->line[strspn(reader->line, " \t")] == '%') {
      while (!whole) PetscCall(ReadPiece(reader, &whole));
      continue;
    }
    if (!skipComments) PetscCall(RequirePlainBanner(reader));
    Require(reader, whole, "the line is longer than %zu characters", sizeof reader->line - 2);
    while (reader->wordCount < MAX_WORDS && (word = strtok_r(rest, " \t\r\n", &rest))) reader->words[reader->wordCount++] = word;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ParseChoice(Reader *reader, int word, const char *what, const char *const choices[], int *choice)
{
  PetscFunctionBeginUser;
  for (*choice = 0; choices[*choice] && strcasecmp(choices[*choice], reader->words[word]);) ++*choice;
  Require(reader, choices[*choice], "unknown %s \"%.40s\"", what, reader->words[word]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ParseInteger(Reader *reader, int word, const char *what, PetscInt64 least, PetscInt64 most, PetscInt64 *number)
{
  char *end;

  PetscFunctionBeginUser;
  *number = strtoll(reader->words[word], &end, 10);
  Require(reader, !*end, "the %s \"%.40s\" is not a whole number", what, reader->words[word]);
  Require(reader, *number >= least && *number <= most, "the %s %.40s is outside %" PetscInt64_FMT " to %" PetscInt64_FMT, what,
          reader->words[word], least, most);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ParseReal(Reader *reader, int word, PetscReal *real)
{
  char  *text = reader->words[word], *end;
  double value = strtod(text, &end);

  PetscFunctionBeginUser;
  /* Fortran writes 1.5D+03. */
  if (end > text && tolower((unsigned char)*end) == 'd') {
    *end = 'e';
    value = strtod(text, &end);
  }
  Require(reader, !*end, "the value \"%.40s\" is not a number", text);
  Require(reader, isfinite(value), "the value %.40s is not finite", text);
  *real = (PetscReal)value;
  Require(reader, isfinite(*real), "the value %.40s is too large for this PETSc's single precision", text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The words from this one on: none for a pattern, and two for a complex number. */
static PetscErrorCode ParseValue(Reader *reader, int word, PetscScalar *value)
{
  PetscReal parts[2] = {1, 0};

  PetscFunctionBeginUser;
  for (int k = word; k < reader->wordCount; k++) PetscCall(ParseReal(reader, k, &parts[k - word]));
#if PetscDefined(USE_COMPLEX)
  *value = PetscCMPLX(parts[0], parts[1]);
#else
  *value = parts[0];
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadBanner(Reader *reader)
{
  PetscFunctionBeginUser;
  PetscCall(ReadWords(reader, PETSC_FALSE));
  /* Editors on Windows put a byte-order mark first. */
  Require(reader, reader->wordCount && !strcasecmp(reader->words[0] + strspn(reader->words[0], "\xef\xbb\xbf"), "%%MatrixMarket"),
          "neither a Matrix Market file, which starts with %%%%MatrixMarket, nor a PETSc binary matrix");
  Require(reader, reader->wordCount == 5 && !strcasecmp(reader->words[1], "matrix"),
          "expected \"%%%%MatrixMarket matrix FORMAT FIELD SYMMETRY\"");
  PetscCall(ParseChoice(reader, 2, "format", formats, &reader->format));
  PetscCall(ParseChoice(reader, 3, "field", fields, &reader->field));
  PetscCall(ParseChoice(reader, 4, "symmetry", symmetries, &reader->symmetry));
  Require(reader, PetscDefined(USE_COMPLEX) || reader->field != COMPLEX, "the matrix is complex, and this PETSc has real scalars");
  Require(reader, reader->format != ARRAY || reader->field != PATTERN, "an array cannot be a pattern");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSizes(Reader *reader)
{
  const PetscBool array = (PetscBool)(reader->format == ARRAY);
  PetscInt64      rows, columns;

  PetscFunctionBeginUser;
  PetscCall(ReadWords(reader, PETSC_TRUE));
  Require(reader, reader->wordCount == (array ? 2 : 3), "expected the sizes, \"ROWS COLUMNS%s\"", array ? "" : " ENTRIES");
  PetscCall(ParseInteger(reader, 0, "row count", 0, INT32_MAX - 1, &rows));
  PetscCall(ParseInteger(reader, 1, "column count", 0, INT32_MAX - 1, &columns));
  Require(reader, reader->symmetry == GENERAL || rows == columns, "a %s matrix must be square", symmetries[reader->symmetry]);
  if (!array) PetscCall(ParseInteger(reader, 2, "entry count", 0, PETSC_INT_MAX, &reader->declared));
  else if (reader->symmetry == GENERAL) reader->declared = rows * columns;
  else reader->declared = rows * (reader->symmetry == SKEW ? rows - 1 : rows + 1) / 2;
  reader->rows = (PetscInt)rows;
  reader->columns = (PetscInt)columns;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Append(Reader *reader, PetscInt64 row, PetscInt64 column, PetscScalar value)
{
  PetscInt    *i, *j;
  PetscScalar *a;

  PetscFunctionBeginUser;
  PetscCall(PetscSegBufferGetInts(reader->rowOf, 1, &i));
  PetscCall(PetscSegBufferGetInts(reader->columnOf, 1, &j));
  PetscCall(PetscSegBufferGet(reader->value, 1, &a));
  *i = (PetscInt)row - 1;
  *j = (PetscInt)column - 1;
  *a = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Stores an entry, numbered from 1, and the mirror image that the symmetry implies. */
static PetscErrorCode Store(Reader *reader, PetscInt64 row, PetscInt64 column, PetscScalar value)
{
  const int side = (row > column) - (row < column);

  PetscFunctionBeginUser;
  Require(reader, reader->symmetry != SKEW || side || value == 0, "a skew-symmetric matrix has a zero diagonal");
  Require(reader, reader->symmetry != HERMITIAN || side || PetscImaginaryPart(value) == 0, "a hermitian matrix has a real diagonal");
  PetscCall(Append(reader, row, column, value));
  if (reader->symmetry == GENERAL || !side) PetscFunctionReturn(PETSC_SUCCESS);
  /* Mirroring a file that lists both triangles would double its entries. */
  Require(reader, reader->side != -side, "entries on both sides of the diagonal; a %s file lists one triangle, a general one both",
          symmetries[reader->symmetry]);
  reader->side = side;
  PetscCall(Append(reader, column, row, reader->symmetry == SKEW ? -value : reader->symmetry == HERMITIAN ? PetscConj(value) : value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The row at which an array file starts a column. */
static PetscInt64 FirstRow(const Reader *reader, PetscInt64 column)
{
  return reader->symmetry == GENERAL ? 1 : column + (reader->symmetry == SKEW);
}

static PetscErrorCode ReadEntries(Reader *reader)
{
  const char *const layouts[][3] = {[COORDINATE] = {"ROW COLUMN", "ROW COLUMN VALUE", "ROW COLUMN REAL IMAGINARY"},
                                    [ARRAY] = {NULL, "VALUE", "REAL IMAGINARY"}};
  const int         indices = reader->format == ARRAY ? 0 : 2, parts = reader->field == PATTERN ? 0 : reader->field == COMPLEX ? 2 : 1;
  PetscInt64        column = 1, row = FirstRow(reader, column);

  PetscFunctionBeginUser;
  for (PetscInt64 k = 0; k < reader->declared; k++) {
    PetscScalar value = 1;

    PetscCall(ReadWords(reader, PETSC_TRUE));
    Require(reader, reader->wordCount, "the file ends after %" PetscInt64_FMT " of its %" PetscInt64_FMT " entries", k, reader->declared);
    Require(reader, reader->wordCount == indices + parts, "expected \"%s\", separated by spaces", layouts[reader->format][parts]);
    PetscCall(ParseValue(reader, indices, &value));
    if (reader->format == COORDINATE) {
      PetscCall(ParseInteger(reader, 0, "row", 1, reader->rows, &row));
      PetscCall(ParseInteger(reader, 1, "column", 1, reader->columns, &column));
    }
    if (reader->format == COORDINATE || value != 0) PetscCall(Store(reader, row, column, value));
    if (++row > reader->rows) row = FirstRow(reader, ++column);
  }
  PetscCall(ReadWords(reader, PETSC_TRUE));
  Require(reader, !reader->wordCount, "more than the %" PetscInt64_FMT " entries that the sizes promise", reader->declared);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Repeated entries are summed. */
static PetscErrorCode ReadMatrixMarket(Reader *reader, Mat A)
{
  PetscCount   count;
  PetscInt    *rows, *columns;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(ReadBanner(reader));
  PetscCall(ReadSizes(reader));
  PetscCall(ReadEntries(reader));
  PetscCall(PetscSegBufferGetSize(reader->value, &count));
  Require(reader, PetscMax(reader->rows, reader->columns) <= count + MOST_EMPTY,
          "the size is %" PetscInt_FMT " x %" PetscInt_FMT ", far too large for its %" PetscCount_FMT " entries", reader->rows,
          reader->columns, count);
  PetscCall(PetscSegBufferExtractInPlace(reader->rowOf, &rows));
  PetscCall(PetscSegBufferExtractInPlace(reader->columnOf, &columns));
  PetscCall(PetscSegBufferExtractInPlace(reader->value, &values));
  PetscCall(MatSetSizes(A, reader->rows, reader->columns, reader->rows, reader->columns));
  PetscCall(MatSetPreallocationCOO(A, count, rows, columns));
  PetscCall(MatSetValuesCOO(A, values, INSERT_VALUES));
  if (reader->symmetry == GENERAL || reader->symmetry == SKEW) PetscFunctionReturn(PETSC_SUCCESS);
  if (reader->field != COMPLEX || reader->symmetry == SYMMETRIC) PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  if (reader->field != COMPLEX || reader->symmetry == HERMITIAN) PetscCall(MatSetOption(A, MAT_HERMITIAN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatLoad() takes the file's columns on trust. */
static PetscErrorCode CheckColumns(const char *path, Mat A)
{
  const PetscInt *start, *column;
  PetscInt        rows, columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &rows, &columns));
  PetscCall(MatSeqAIJGetCSRAndMemType(A, &start, &column, NULL, NULL));
  for (PetscInt i = 0; i < rows; i++)
    for (PetscInt k = start[i]; k < start[i + 1]; k++)
      PetscCheck(column[k] > (k > start[i] ? column[k - 1] : -1) && column[k] < columns, PETSC_COMM_SELF, PETSC_ERR_FILE_UNEXPECTED,
                 "%s: row %" PetscInt_FMT " has a column that is out of range or out of order", path, i);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A binary file does not name its scalars. Whether the file ends here, or another object starts, tells their width. */
static bool EndsObject(int descriptor, double length, double offset)
{
  PetscInt id = 0, count;

  if (offset + sizeof id > length) return offset == length;
  if (lseek(descriptor, (off_t)offset, SEEK_SET) < 0 || PetscBinaryRead(descriptor, &id, 1, &count, PETSC_INT)) return false;
  return id == MAT_FILE_CLASSID || id == VEC_FILE_CLASSID || id == IS_FILE_CLASSID;
}

/* The header is the class, the rows, the columns and the entries; each row's length, each entry's column and each value follow. */
static PetscErrorCode ReadBinary(const char *path, int descriptor, Mat A)
{
  const double length = (double)lseek(descriptor, 0, SEEK_END);
  PetscInt     header[4] = {}, count;
  PetscViewer  viewer;
  char         alias[32];

  PetscFunctionBeginUser;
  (void)lseek(descriptor, 0, SEEK_SET);
  PetscCall(PetscBinaryRead(descriptor, header, 4, &count, PETSC_INT));
  PetscCheck(header[0] == MAT_FILE_CLASSID, PETSC_COMM_SELF, PETSC_ERR_FILE_UNEXPECTED,
             "%s: its indices are not this PETSc's %zu bits wide", path, 8 * sizeof(PetscInt));

  const double entries = (double)header[3], values = (4.0 + header[1] + entries) * sizeof(PetscInt),
               end = values + entries * sizeof(PetscScalar);

  for (size_t width = 4; width <= 16 && !EndsObject(descriptor, length, end); width *= 2)
    PetscCheck(!EndsObject(descriptor, length, values + entries * width), PETSC_COMM_SELF, PETSC_ERR_FILE_UNEXPECTED,
               "%s: its scalars have %zu bytes, and this PETSc's have %zu", path, width, sizeof(PetscScalar));
  PetscCheck(length >= end, PETSC_COMM_SELF, PETSC_ERR_FILE_UNEXPECTED, "%s: the PETSc binary file is cut short", path);
  /* PETSc expands ${...} in a file's name, so it is given the open file instead. */
  PetscCall(PetscSNPrintf(alias, sizeof alias, "/dev/fd/%d", descriptor));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_SELF, alias, FILE_MODE_READ, &viewer));
  PetscCall(MatLoad(A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(CheckColumns(path, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The file starts with MAT_FILE_CLASSID, big-endian, in 4 bytes or in 8. */
static PetscBool IsBinary(int descriptor)
{
  unsigned char head[8];
  uint64_t      id = 0;

  if (pread(descriptor, head, sizeof head, 0) != sizeof head) return PETSC_FALSE;
  for (size_t k = 0; k < sizeof head; k++) id = id << 8 | head[k];
  return (PetscBool)(id == MAT_FILE_CLASSID || id >> 32 == MAT_FILE_CLASSID);
}

PetscErrorCode MatrixRead(const char *path, Mat *A)
{
  const int      descriptor = open(path, O_RDONLY);
  Reader         reader = {.path = path};
  PetscErrorCode status;

  PetscFunctionBeginUser;
  PetscCheck(descriptor >= 0, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "%s: %s", path, strerror(errno));
  reader.file = gzdopen(descriptor, "r");
  PetscCheck(reader.file, PETSC_COMM_SELF, PETSC_ERR_MEM, "%s: out of memory", path);
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 1024, &reader.rowOf));
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 1024, &reader.columnOf));
  PetscCall(PetscSegBufferCreate(sizeof(PetscScalar), 1024, &reader.value));
  PetscCall(MatCreate(PETSC_COMM_SELF, A));
  PetscCall(MatSetType(*A, MATSEQAIJ));
  status = IsBinary(descriptor) ? ReadBinary(path, descriptor, *A) : ReadMatrixMarket(&reader, *A);
  (void)gzclose(reader.file);
  PetscCall(PetscSegBufferDestroy(&reader.rowOf));
  PetscCall(PetscSegBufferDestroy(&reader.columnOf));
  PetscCall(PetscSegBufferDestroy(&reader.value));
  if (status) PetscCall(MatDestroy(A));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
