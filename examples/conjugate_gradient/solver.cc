#include "stream_executor/examples/conjugate_gradient/solver.h"

#include <string>
#include <utility>

#include "stream_executor/collectives/collective_thunk.h"
#include "stream_executor/examples/conjugate_gradient/kernels.h"

namespace examples {
namespace {

using se::BufferAllocation;
using se::Collective;
using se::KernelThunk;
using se::Read;
using se::Write;
using Slice = BufferAllocation::Slice;

constexpr int kThreads = 256;
constexpr int kPartialSums = 32;

se::LaunchDimensions Over(int columns, int rows = 1) {
  return {.threads = se::ThreadDim(kThreads),
          .blocks = se::BlockDim((columns + kThreads - 1) / kThreads, rows)};
}

}  // namespace

absl::StatusOr<Solver> MakeSolver(
    const Grid& grid, const std::shared_ptr<se::Communicator>& ranks) {
  const int rank = ranks ? ranks->rank() : 0;
  const int bands = ranks ? ranks->size() : 1;
  if (grid.height % bands != 0) {
    return absl::InvalidArgumentError("the number of ranks must divide " +
                                      std::to_string(grid.height));
  }
  const int height = grid.height / bands;
  const int n = grid.width * height;
  const auto rows = [&](const BufferAllocation& whole, int first, int count) {
    const uint64_t row_bytes = grid.width * sizeof(float);
    return Slice(whole, first * row_bytes, count * row_bytes);
  };

  se::ExecutableSpec spec;
  const se::ModuleId module = spec.AddModule("solver", SolverKernels());
  const auto floats = [&](const char* name, int count) {
    return spec.AddAllocation(name, count * sizeof(float));
  };
  Solver solver = {
      .b = floats("b", grid.cells()),
      .x = floats("x", grid.cells()),
      .iterations = spec.AddAllocation("iterations", sizeof(int)),
      .tolerance = spec.AddScalar("tolerance", 1e-6f),
      .max_iterations = spec.AddScalar("max_iterations", 1000),
  };
  const Slice b = rows(solver.b, rank * height, height);
  const Slice x = rows(solver.x, rank * height, height);
  const BufferAllocation r = floats("r", n);  // The residual, b - A x.
  // The direction of search, between the neighbouring bands' nearest rows.
  const BufferAllocation padded_p = floats("p", n + 2 * grid.width);
  const Slice p = rows(padded_p, 1, height);
  const BufferAllocation q = floats("q", n);  // A p.
  const BufferAllocation sums = floats("sums", kPartialSums);
  const BufferAllocation bb = floats("b.b", 1);
  const BufferAllocation pq = floats("p.q", 1);
  const BufferAllocation rr = floats("r.r", 1);
  const BufferAllocation old_rr = floats("old r.r", 1);
  const BufferAllocation again = spec.AddAllocation("again", sizeof(int));

  const auto together = [&](se::ThunkSequence& thunks, const Collective& what,
                            const Slice& from, const Slice& to) {
    if (ranks) thunks.Add(se::CollectiveThunk(ranks, what, from, to));
  };
  const auto dot = [&](se::ThunkSequence& thunks, const Slice& u,
                       const Slice& v, const Slice& out) {
    thunks.Add(KernelThunk(module, "sum_products",
                           Over(kPartialSums * kThreads),
                           {Read(u), Read(v), Write(sums), n}));
    thunks.Add(KernelThunk(module, "sum_products", Over(kThreads),
                           {Read(sums), nullptr, Write(out), kPartialSums}));
    together(thunks, Collective::AllReduce(se::ElementType::kFloat32), out,
             out);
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
  const int above = rank > 0 ? rank - 1 : Collective::kNobody;
  const int below = rank + 1 < bands ? rank + 1 : Collective::kNobody;
  together(iteration, Collective::SendReceive(above, below),
           rows(padded_p, 1, 1), rows(padded_p, height + 1, 1));
  together(iteration, Collective::SendReceive(below, above),
           rows(padded_p, height, 1), rows(padded_p, 0, 1));
  iteration.Add(
      KernelThunk(module, "apply", Over(grid.width, height),
                  {Read(padded_p), Write(q), grid.width, grid.diagonal}));
  dot(iteration, p, q, pq);
  iteration.Add(se::CopyThunk(rr, old_rr));
  iteration.Add(
      KernelThunk(module, "add_scaled", Over(n),
                  {1.0f, Read(old_rr), Read(pq), Read(p), Write(x), n}));
  iteration.Add(
      KernelThunk(module, "add_scaled", Over(n),
                  {-1.0f, Read(old_rr), Read(pq), Read(q), Write(r), n}));
  dot(iteration, r, r, rr);
  iteration.Add(KernelThunk(module, "scale_and_add", Over(n),
                            {Read(rr), Read(old_rr), Read(r), Write(p), n}));
  iteration.Add(decide());

  spec.thunks.Add(se::FillThunk(x, 0.0f));
  spec.thunks.Add(se::FillThunk(padded_p, 0.0f));
  spec.thunks.Add(se::FillThunk(solver.iterations, 0));
  spec.thunks.Add(se::CopyThunk(b, r));
  spec.thunks.Add(se::CopyThunk(b, p));
  dot(spec.thunks, b, b, bb);
  spec.thunks.Add(se::CopyThunk(bb, rr));
  spec.thunks.Add(decide());
  spec.thunks.Add(se::WhileThunk(again, std::move(iteration)));
  together(spec.thunks, Collective::AllGather(), x, solver.x);

  auto executable = se::Executable::Create(std::move(spec));
  if (!executable.ok()) return executable.status();
  solver.executable = *std::move(executable);
  return solver;
}

}  // namespace examples
