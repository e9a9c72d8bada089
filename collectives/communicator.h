// One rank's end of a group of devices. nccl.h and mpi.h make them.
//
//   communicator->Run(*stream, Collective::AllReduce(ElementType::kFloat32),
//                     part, total);
//   stream->BlockHostUntilDone();  // Gives a dead rank's error.
//
// Thread-safe, though every rank must make its calls in the same order. Its
// executor must outlive it. docs/collectives.md has the rules.

#ifndef STREAM_EXECUTOR_COLLECTIVES_COMMUNICATOR_H_
#define STREAM_EXECUTOR_COLLECTIVES_COMMUNICATOR_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "stream_executor/collectives/collective.h"  // IWYU pragma: export
#include "stream_executor/platform/stream_executor.h"

namespace stream_executor::inline v1 {

namespace internal {
class CollectiveEngine;
}  // namespace internal

struct CommunicatorOptions {
  // The longest that making the communicator, or one collective once the stream
  // has reached it, may take. Then it fails with kDeadlineExceeded.
  absl::Duration timeout = absl::Minutes(5);
};

class Communicator final {
 public:
  // For nccl.h and mpi.h. Not a stable interface.
  Communicator(StreamExecutor& executor, int rank, int size,
               std::unique_ptr<internal::CollectiveEngine> engine);
  // Waits for its queued collectives.
  ~Communicator();

  StreamExecutor* parent() const { return parent_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  // Queues `collective`. The sizes must fit it exactly, and zero bytes do
  // nothing. kFailedPrecondition while the stream is being captured.
  //
  // If it fails later, the destination is undefined, the stream goes on, and
  // its next BlockHostUntilDone gives the error.
  absl::Status Run(Stream& stream, const Collective& collective,
                   const DeviceMemoryBase& source,
                   const DeviceMemoryBase& destination);

  // The first failure of a collective, which every later Run gives too.
  absl::Status status() const;

 private:
  StreamExecutor* parent_;
  int rank_;
  int size_;
  std::unique_ptr<internal::CollectiveEngine> engine_;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_COLLECTIVES_COMMUNICATOR_H_
