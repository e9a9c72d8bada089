// What NCCL and MPI implement for a Communicator, which checks each call first.

#ifndef STREAM_EXECUTOR_COLLECTIVES_INTERNAL_ENGINE_H_
#define STREAM_EXECUTOR_COLLECTIVES_INTERNAL_ENGINE_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "stream_executor/collectives/communicator.h"

namespace stream_executor::inline v1::internal {

// A checked collective. Memory that this rank doesn't use is empty. If a
// SendReceive sends or receives no bytes, its `to` or `from` is kNobody. Data
// that isn't reduced has the type of bytes.
struct Operation : Collective {
  DeviceMemoryBase source = {};
  DeviceMemoryBase destination = {};
};

// "an all-reduce".
std::string_view NameOf(Collective::Kind kind);
uint64_t BytesOf(ElementType type);

absl::Status CheckOptions(const CommunicatorOptions& options);

// kDeadlineExceeded, with the likely causes. `what` is "an all-reduce".
absl::Status TimedOut(std::string_view what, absl::Duration timeout);

// Asks `is_done` until it says so, fails, or the time is up.
absl::Status PollUntilDone(std::string_view what, absl::Duration timeout,
                           absl::FunctionRef<absl::StatusOr<bool>()> is_done);

// Keeps the first error that it is given. Thread-safe.
class FirstError {
 public:
  absl::Status Get() const {
    absl::MutexLock lock(&mutex_);
    return status_;
  }
  // Returns the first error.
  absl::Status Update(const absl::Status& status) {
    absl::MutexLock lock(&mutex_);
    status_.Update(status);
    return status_;
  }

 private:
  mutable absl::Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

// Thread-safe.
class CollectiveEngine {
 public:
  virtual ~CollectiveEngine() = default;
  virtual absl::Status Queue(Stream& stream, const Operation& operation) = 0;
  virtual absl::Status status() const = 0;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_COLLECTIVES_INTERNAL_ENGINE_H_
