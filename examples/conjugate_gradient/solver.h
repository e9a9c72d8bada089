// Solves A x = b by conjugate gradients, in one run of an Executable that loops
// until it converges. A is an implicit step of the heat equation on a grid:
// each cell's value times `diagonal`, less its four neighbours'.

#ifndef STREAM_EXECUTOR_EXAMPLES_CONJUGATE_GRADIENT_SOLVER_H_
#define STREAM_EXECUTOR_EXAMPLES_CONJUGATE_GRADIENT_SOLVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "stream_executor/collectives/communicator.h"
#include "stream_executor/runtime/executable.h"

namespace examples {

namespace se = stream_executor;

struct Grid {
  int cells() const { return width * height; }

  int width;
  int height;
  float diagonal;  // Above 4.
};

struct Solver {
  std::unique_ptr<se::Executable> executable = {};
  se::BufferAllocation b = {};           // In: a float for each cell.
  se::BufferAllocation x = {};           // Out: likewise.
  se::BufferAllocation iterations = {};  // Out: an int.
  se::Scalar tolerance = {};             // Of the residual, relative to b.
  se::Scalar max_iterations = {};
};

// With `ranks`, each of them works on an equal band of the grid's rows. They
// all give the whole of b, and get the whole of x.
absl::StatusOr<Solver> MakeSolver(
    const Grid& grid, const std::shared_ptr<se::Communicator>& ranks = nullptr);

}  // namespace examples

#endif  // STREAM_EXECUTOR_EXAMPLES_CONJUGATE_GRADIENT_SOLVER_H_
