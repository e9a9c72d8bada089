#include "stream_executor/examples/conjugate_gradient/solver.h"

#include <utility>

#include "stream_executor/examples/conjugate_gradient/kernels.h"

namespace examples {
namespace {

using se::BufferAllocation;
using se::KernelThunk;
using se::Read;
using se::Write;

constexpr int kThreads = 256;
constexpr int kPartialSums = 32;

se::LaunchDimensions Over(int columns, int rows = 1) {
  return {.threads = se::ThreadDim(kThreads),
          .blocks = se::BlockDim((columns + kThreads - 1) / kThreads, rows)};
}

}  // namespace

absl::StatusOr<Solver> MakeSolver(const Grid& grid) {
  const int n = grid.cells();
  se::ExecutableSpec spec;
  const se::ModuleId module = spec.AddModule("solver", SolverKernels());
  const auto floats = [&](const char* name, int count) {
    return spec.AddAllocation(name, count * sizeof(float));
  };
  Solver solver = {
      .b = floats("b", n),
      .x = floats("x", n),
      .iterations = spec.AddAllocation("iterations", sizeof(int)),
      .tolerance = spec.AddScalar("tolerance", 1e-6f),
      .max_iterations = spec.AddScalar("max_iterations", 1000),
  };
  const BufferAllocation r = floats("r", n);  // The residual, b - A x.
  const BufferAllocation p = floats("p", n);  // The direction of search.
  const BufferAllocation q = floats("q", n);  // A p.
  const BufferAllocation sums = floats("sums", kPartialSums);
  const BufferAllocation bb = floats("b.b", 1);
  const BufferAllocation pq = floats("p.q", 1);
  const BufferAllocation rr = floats("r.r", 1);
  const BufferAllocation old_rr = floats("old r.r", 1);
  const BufferAllocation again = spec.AddAllocation("again", sizeof(int));

  const auto dot = [&](se::ThunkSequence& thunks, const BufferAllocation& u,
                       const BufferAllocation& v, const BufferAllocation& out) {
    thunks.Add(KernelThunk(module, "sum_products",
                           Over(kPartialSums * kThreads),
                           {Read(u), Read(v), Write(sums), n}));
    thunks.Add(KernelThunk(module, "sum_products", Over(kThreads),
                           {Read(sums), nullptr, Write(out), kPartialSums}));
  };
  const auto decide = [&] {
    return KernelThunk(
        module, "decide", {},
        {Read(rr), Read(bb), solver.tolerance, solver.max_iterations,
         Write(solver.iterations), Write(again)});
  };

  // Written in the textbook's order. The Executable finds that x can be updated
  // while the residual is.
  se::ThunkSequence iteration;
  iteration.Add(KernelThunk(module, "apply", Over(grid.width, grid.height),
                            {Read(p), Write(q), grid.width, grid.diagonal}));
  dot(iteration, p, q, pq);
  iteration.Add(se::CopyThunk(rr, old_rr));
  iteration.Add(
      KernelThunk(module, "add_scaled", Over(n),
                  {1.0f, Read(old_rr), Read(pq), Read(p), Write(solver.x), n}));
  iteration.Add(
      KernelThunk(module, "add_scaled", Over(n),
                  {-1.0f, Read(old_rr), Read(pq), Read(q), Write(r), n}));
  dot(iteration, r, r, rr);
  iteration.Add(KernelThunk(module, "scale_and_add", Over(n),
                            {Read(rr), Read(old_rr), Read(r), Write(p), n}));
  iteration.Add(decide());

  spec.thunks.Add(se::FillThunk(solver.x, 0.0f));
  spec.thunks.Add(se::FillThunk(solver.iterations, 0));
  spec.thunks.Add(se::CopyThunk(solver.b, r));
  spec.thunks.Add(se::CopyThunk(solver.b, p));
  dot(spec.thunks, solver.b, solver.b, bb);
  spec.thunks.Add(se::CopyThunk(bb, rr));
  spec.thunks.Add(decide());
  spec.thunks.Add(se::WhileThunk(again, std::move(iteration)));

  auto executable = se::Executable::Create(std::move(spec));
  if (!executable.ok()) return executable.status();
  solver.executable = *std::move(executable);
  return solver;
}

}  // namespace examples
