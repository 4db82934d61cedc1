static const char help[] = "Uses the solver as PETSc's KSP, PC and SNES do.\n";

#include <petscsnes.h>
#include <check.h>

static const char *const pcTypes[] = {[MAT_FACTOR_LU] = PCLU, [MAT_FACTOR_CHOLESKY] = PCCHOLESKY};

/* Makes a KSP from options that hold for it alone. They are kept, since nested solvers read theirs late. */
static PetscErrorCode CreateKSP(Mat A, KSP *ksp, const char *format, ...)
{
  static int count;
  char       prefix[16], options[512];
  va_list    arguments;

  PetscFunctionBeginUser;
  va_start(arguments, format);
  vsnprintf(options, sizeof options, format, arguments);
  va_end(arguments);
  Describe("%s", options);
  PetscCall(PetscSNPrintf(prefix, sizeof prefix, "case%d_", count++));
  PetscCall(PetscOptionsPrefixPush(NULL, prefix));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscCall(KSPCreate(PETSC_COMM_SELF, ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define DIRECT "-pc_type %s -pc_factor_mat_solver_type salvo -mat_salvo_backend %s "

static PetscErrorCode GetFactor(KSP ksp, Mat *F)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCFactorGetMatrix(pc, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves a consistent system. A limit of 0 on the iterations expects the preconditioner to fail instead. */
static PetscErrorCode ExpectKSP(KSP ksp, PetscInt maxIterations, PetscReal maxResidual)
{
  Mat                A;
  Vec                x, b;
  Accuracy           accuracy;
  KSPConvergedReason reason;
  PetscInt           iterations;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(RandomFillVec(x, 0));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(AccuracyMeasure(A, PETSC_FALSE, x, b, &accuracy));
  Expect(maxIterations ? reason > 0 && iterations <= maxIterations && accuracy.residual <= maxResidual : reason == KSP_DIVERGED_PC_FAILED,
         "%s after %d iterations, with relative residual %.1e", KSPConvergedReasons[reason], (int)iterations, (double)accuracy.residual);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A named ordering is really used. */
static PetscErrorCode Orderings(void)
{
  const char *const orderings[] = {MATORDERINGNATURAL, MATORDERINGRCM, MATORDERINGND, MATORDERINGQMD, MATORDERING1WD};
  Mat               A, F;
  KSP               ksp;
  MatSalvoInfo      own, named;

  PetscFunctionBeginUser;
  PetscCall(WorkloadUnderTest("poisson2d:40", &A));
  FOR_EACH_FACTOR_TYPE(type) {
    PetscCall(FactorCreate(A, type, &F));
    PetscCall(MatSalvoGetInfo(F, &own));
    Expect(strcmp(own.ordering, "given"), "with no ordering named, Salvo used a given one");
    PetscCall(MatDestroy(&F));
    FOR_EACH(k, orderings) {
      PetscCall(
          CreateKSP(A, &ksp, DIRECT "-ksp_type preonly -pc_factor_mat_ordering_type %s", pcTypes[type], BackendUnderTest(), orderings[k]));
      PetscCall(GetFactor(ksp, &F));
      PetscCall(ExpectSolves(F, A));
      PetscCall(MatSalvoGetInfo(F, &named));
      Expect(!strcmp(named.ordering, "given"), "the ordering is %s", named.ordering);
      /* The natural order fills the band, of width 40, in all rows but the first 40. */
      if (!k)
        Expect(named.entries >= (type == MAT_FACTOR_LU ? 2 : 1) * 40 * 1560 && named.entries > 2 * own.entries, "%.0f entries",
               named.entries);
      PetscCall(KSPDestroy(&ksp));
    }
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Laplacian with Neumann boundaries, whose null space is the constants. */
static PetscErrorCode CreateNeumann(const char *name, Mat *A)
{
  Vec sums;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreate(name, A));
  PetscCall(MatCreateVecs(*A, NULL, &sums));
  PetscCall(MatGetRowSum(*A, sums));
  PetscCall(VecScale(sums, -1));
  PetscCall(MatDiagonalSet(*A, sums, ADD_VALUES));
  PetscCall(VecDestroy(&sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Shifts(void)
{
  const char *const shifts[] = {"nonzero", "inblocks", "positive_definite"};
  Mat               matrices[3];
  KSP               ksp;

  PetscFunctionBeginUser;
  PetscCall(DenseToSparse(3, (PetscScalar[]){1, -1, 0, -1, 2, -1, 0, -1, 1}, &matrices[0]));
  PetscCall(CreateNeumann("laplace2d:12", &matrices[1]));
  PetscCall(WorkloadCreateWithPhases("poisson2d:12", PETSC_TRUE, &matrices[2]));
  FOR_EACH_FACTOR_TYPE(type) {
    PetscCall(CreateKSP(matrices[0], &ksp, DIRECT, pcTypes[type], BackendUnderTest()));
    PetscCall(ExpectKSP(ksp, 0, 0));
    PetscCall(KSPDestroy(&ksp));
    FOR_EACH(k, shifts) {
      FOR_EACH(m, matrices) {
        PetscCall(CreateKSP(matrices[m], &ksp, DIRECT "-pc_factor_shift_type %s -ksp_type fgmres -ksp_rtol %g", pcTypes[type],
                            BackendUnderTest(), shifts[k], SALVO_BY_PRECISION(1e-10, 1e-4)));
        Describe("%s, shift %s, matrix %zu", pcTypes[type], shifts[k], m);
        /* A matrix that needs no shift gets none. */
        PetscCall(ExpectKSP(ksp, m == 2 ? 1 : 30, m == 2 ? ROUNDING(1e-13) : SALVO_BY_PRECISION(1e-9, 1e-3)));
        PetscCall(KSPDestroy(&ksp));
      }
    }
  }
  FOR_EACH(m, matrices) PetscCall(MatDestroy(&matrices[m]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NullSpaces(void)
{
  const char *const names[] = {"laplace2d:3", "poisson2d:50", "poisson3d:12"};

  PetscFunctionBeginUser;
  FOR_EACH(k, names) {
    Mat          A, F;
    MatNullSpace constants;
    KSP          ksp;
    MatSalvoInfo info;

    PetscCall(CreateNeumann(names[k], &A));
    PetscCall(MatNullSpaceCreate(PETSC_COMM_SELF, PETSC_TRUE, 0, NULL, &constants));
    PetscCall(MatSetNullSpace(A, constants));
    FOR_EACH_FACTOR_TYPE(type) {
      PetscCall(CreateKSP(A, &ksp, DIRECT "-ksp_type preonly", pcTypes[type], BackendUnderTest()));
      Describe("%s, %s", names[k], pcTypes[type]);
      PetscCall(ExpectKSP(ksp, 1, ROUNDING(1e-12)));
      PetscCall(GetFactor(ksp, &F));
      PetscCall(MatSalvoGetInfo(F, &info));
      Expect(info.nullPivots == 1, "%d null pivots", (int)info.nullPivots);
      PetscCall(KSPDestroy(&ksp));
    }
    PetscCall(MatNullSpaceDestroy(&constants));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multigrid's coarse matrix is singular here, and its solver has a shift that the user never set. */
static PetscErrorCode Nested(void)
{
  const char *const outer[][2] = {{"bjacobi -pc_bjacobi_blocks 3", "sub"}, {"asm -pc_asm_blocks 4", "sub"}, {"gamg", "mg_coarse_sub"}};
  Mat               A;
  KSP               ksp;

  PetscFunctionBeginUser;
  FOR_EACH(k, outer) {
    const char *inner = outer[k][1];

    PetscCall(k == 2 ? CreateNeumann("poisson2d:30", &A) : WorkloadCreateWithPhases("convdiff2d:30", PETSC_TRUE, &A));
    PetscCall(CreateKSP(
        A, &ksp, "-ksp_type fgmres -ksp_rtol %g -pc_type %s -%s_pc_type lu -%s_pc_factor_mat_solver_type salvo -%s_mat_salvo_backend %s",
        SALVO_BY_PRECISION(1e-9, 1e-4), outer[k][0], inner, inner, inner, BackendUnderTest()));
    PetscCall(ExpectKSP(ksp, 30, SALVO_BY_PRECISION(1e-8, 1e-3)));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* f_i = x_i^2 + x_i x_(i+1) / 2 - 6 around a ring, with a root at x = 2. The context scales the Jacobian. */
static PetscErrorCode RingFunction(SNES snes, Vec X, Vec Y, void *context)
{
  const PetscScalar *x;
  PetscScalar       *y;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(X, &n));
  PetscCall(VecGetArrayRead(X, &x));
  PetscCall(VecGetArrayWrite(Y, &y));
  for (PetscInt i = 0; i < n; i++) y[i] = x[i] * (x[i] + x[(i + 1) % n] / 2) - 6;
  PetscCall(VecRestoreArrayWrite(Y, &y));
  PetscCall(VecRestoreArrayRead(X, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RingJacobian(SNES snes, Vec X, Mat J, Mat P, void *context)
{
  const PetscScalar *x;
  const PetscReal    scale = *(PetscReal *)context;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(X, &n));
  PetscCall(VecGetArrayRead(X, &x));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(MatSetValue(J, i, i, scale * (2 * x[i] + x[(i + 1) % n] / 2), INSERT_VALUES));
    PetscCall(MatSetValue(J, i, (i + 1) % n, scale * x[i] / 2, INSERT_VALUES));
  }
  PetscCall(VecRestoreArrayRead(X, &x));
  PetscCall(MatAssemblyBegin(J, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(J, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One SNES meets a zero Jacobian, a good one, a NaN and a good one again. */
static PetscErrorCode NewtonRecovers(void)
{
  const PetscReal     scales[] = {0, 1, NAN, 1};
  PetscReal           scale;
  SNES                snes;
  KSP                 ksp;
  Mat                 J, F;
  Vec                 x;
  SNESConvergedReason reason;
  PetscReal           error;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 50, 50, 2, NULL, &J));
  PetscCall(MatCreateVecs(J, &x, NULL));
  PetscCall(CreateKSP(J, &ksp, DIRECT "-ksp_type preonly", PCLU, BackendUnderTest()));
  PetscCall(SNESCreate(PETSC_COMM_SELF, &snes));
  PetscCall(SNESSetKSP(snes, ksp));
  PetscCall(SNESSetFunction(snes, NULL, RingFunction, NULL));
  PetscCall(SNESSetJacobian(snes, J, J, RingJacobian, &scale));
  FOR_EACH(k, scales) {
    scale = scales[k];
    Describe("solve %zu, the Jacobian times %g", k, scale);
    PetscCall(VecSet(x, 5));
    PetscCall(SNESSolve(snes, NULL, x));
    PetscCall(SNESGetConvergedReason(snes, &reason));
    PetscCall(VecShift(x, -2));
    PetscCall(VecNorm(x, NORM_2, &error));
    Expect(scale == 1 ? reason > 0 && error < SALVO_BY_PRECISION(1e-6, 1e-3) : reason == SNES_DIVERGED_LINEAR_SOLVE, "%s, error %.1e",
           SNESConvergedReasons[reason], (double)error);
  }
  PetscCall(GetFactor(ksp, &F));
  PetscCall(ExpectBackend(F));
  PetscCall(SNESDestroy(&snes));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&J));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const Check checks[] = {
      {"orderings", Orderings}, {"shifts", Shifts}, {"null_spaces", NullSpaces}, {"nested", Nested}, {"newton_recovers", NewtonRecovers}};

  return ChecksRun(argc, argv, help, checks, PETSC_STATIC_ARRAY_LENGTH(checks));
}

/*TEST

  test:
    args: -mat_salvo_backend {{host cuda}separate output}
    output_file: output/factor_callers.out

TEST*/
