static const char help[] =
    "Checks the launcher on plain arrays: several vectors, |A||x|, 64-bit indices, and the formats that tiles take.\n";

// The launchers are private to the library.
#include <spmv/multiply.cu>
#include <spmv/plan.cu>

#include <complex>
#include <vector>
#include "support.h"

#define CHECK_CUDA(...) PetscCheck(int(__VA_ARGS__) == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA failed: " #__VA_ARGS__)

namespace
{

constexpr int kVectors = 3;

std::complex<long double> Exact(SalvoScalar z)
{
  return {SalvoRe(z), SalvoIm(z)};
}

template <typename T>
struct DeviceArray {
  T     *at = nullptr;
  size_t count;

  explicit DeviceArray(const std::vector<T> &host) : count(host.size())
  {
    cudaMalloc(&at, count * sizeof(T));
    cudaMemcpy(at, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }
  ~DeviceArray() { cudaFree(at); }

  std::vector<T> Read() const
  {
    std::vector<T> host(count);
    cudaMemcpy(host.data(), at, count * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
  }
};

template <typename Index>
PetscErrorCode Test(const char *name, Format usual)
{
  const PetscInt *offsets, *columns;
  PetscScalar    *stored;
  PetscInt        n;
  Mat             H;

  PetscFunctionBeginUser;
  PetscCall(WorkloadCreateWithPhases(name, PETSC_FALSE, &H));
  PetscCall(MatGetSize(H, &n, nullptr));
  PetscCall(MatSeqAIJGetCSRAndMemType(H, &offsets, &columns, &stored, nullptr));
  const SalvoIndex         entries = offsets[n], ldx = n + 1, ldy = n + 2;
  std::vector<SalvoScalar> values(entries), x(kVectors * ldx), poison(kVectors * ldy, NAN);
  uint64_t                 state = 0;
  for (SalvoIndex k = 0; k < entries; k++) values[k] = SalvoFromParts(PetscRealPart(stored[k]), PetscImaginaryPart(stored[k]));
  for (SalvoScalar &entry : x) entry = SalvoFromParts(2 * RandomUniform(&state) - 1, 2 * RandomUniform(&state) - 1);

  const DeviceArray<Index>       dOffsets({offsets, offsets + n + 1}), dColumns({columns, columns + entries});
  const DeviceArray<SalvoScalar> dValues(values), dX(x), dY(poison), dEncoded(poison);
  const DeviceArray<SalvoReal>   dMagnitude(std::vector<SalvoReal>(poison.size(), NAN));
  const SalvoCsr                 A = {SalvoIndex(n), SalvoIndex(n),     entries, (SalvoIndex *)dOffsets.at, (SalvoIndex *)dColumns.at,
                                      dValues.at,    sizeof(Index) == 8};
  const DeviceArray<Tile>        workspace(std::vector<Tile>(SalvoSpmvWorkspaceBytes(&A, kVectors) / sizeof(Tile) + 1));
  const DeviceArray<char>        codes(std::vector<char>(SalvoSpmvCodeBytes(&A), 0));
  const SalvoSpmvOperands        plain = {dX.at, nullptr, dY.at, dMagnitude.at, kVectors, ldx, ldy, false};
  SalvoIndex                     encoded;
  CHECK_CUDA(SalvoSpmvPartition(&A, kVectors, workspace.at, nullptr));
  CHECK_CUDA(SalvoSpmvMultiply(&A, workspace.at, nullptr, &plain, nullptr));
  CHECK_CUDA(SalvoSpmvEncode(&A, workspace.at, codes.at, &encoded, nullptr));
  for (int j = 0; j < kVectors; j++) {
    const SalvoSpmvOperands one = {dX.at + j * ldx, nullptr, dEncoded.at + j * ldy, nullptr, 1, 0, 0, false};
    CHECK_CUDA(SalvoSpmvMultiply(&A, workspace.at, codes.at, &one, nullptr));
  }
  CHECK_CUDA(cudaDeviceSynchronize());

  const auto y = dY.Read(), again = dEncoded.Read();
  const auto magnitude = dMagnitude.Read();
  for (PetscInt i = 0; i < n * kVectors; i++) {
    const PetscInt            row = i % n, j = i / n, at = row + j * ldy;
    std::complex<long double> sum = 0;
    long double               absolute = 0;
    for (PetscInt k = offsets[row]; k < offsets[row + 1]; k++) {
      const auto term = Exact(values[k]) * Exact(x[columns[k] + j * ldx]);
      sum += term;
      absolute += abs(term);
    }
    PetscCheck(abs(Exact(y[at]) - sum) + fabsl(magnitude[at] - absolute) <= 16 * PETSC_MACHINE_EPSILON * absolute && again[at] == y[at],
               PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s: row %" PetscInt_FMT " is wrong", name, row);
  }
  const auto tiles = workspace.Read();
  int        taken = 0;
  for (int t = 0; t < TileCount(A); t++) taken += tiles[t].format == usual;
  PetscCheck(taken > 0.8 * TileCount(A) && (encoded > entries / 2) == (usual != Format::Plain), PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "%s: only %d tiles took the expected format", name, taken);
  PetscCall(MatDestroy(&H));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

int main(int argc, char **argv)
{
  PetscCall(PetscInitialize(&argc, &argv, nullptr, help));
  PetscCall(Test<int32_t>("convdiff3d:30", Format::Patterned));
  PetscCall(Test<int64_t>("box3d:20", Format::Patterned));
  PetscCall(Test<int32_t>("tri:20000", Format::Narrow));
  PetscCall(Test<int32_t>("rmat:13", Format::Narrow));
  PetscCall(Test<int64_t>("rmat:17", Format::Plain));
  PetscCall(PetscFinalize());
  return 0;
}

/*TEST

  test:
    output_file: output/empty.out

TEST*/
