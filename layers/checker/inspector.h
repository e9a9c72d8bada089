// Looks at what device memory holds, in stream order. Thread-safe.
//
// A call waits for its verdict, so that it can fail itself. But a stream may be
// held up by something that the caller has yet to do, so it doesn't wait long,
// nor beside a host callback, and the verdict is then kept for TakeFinding.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_INSPECTOR_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_INSPECTOR_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::internal::layers {

class Inspector {
 public:
  // Pinned memory to copy into.
  struct Sheet {
    char* data = nullptr;
    uint64_t size = 0;
    std::unique_ptr<EventInterface> filled = nullptr;
  };
  using Judge = absl::AnyInvocable<absl::Status(const char* data)>;

  explicit Inspector(StreamExecutorInterface& device) : device_(device) {}
  // All work has finished.
  ~Inspector();

  // Null, with a warning, if there is no memory for one.
  Sheet* TakeSheet(uint64_t size);
  // Takes the sheet back, once the copies into it are queued on `stream`.
  absl::Status Conclude(StreamInterface& stream, Sheet& sheet, Judge judge);

  // Judges what has finished by now.
  void Collect();
  // The first finding that its own call didn't wait for, once.
  absl::Status TakeFinding();

 private:
  struct Pending {
    Sheet* sheet;
    Judge judge;
  };

  Sheet* NewSheet(uint64_t size);

  StreamExecutorInterface& device_;
  absl::Mutex mutex_;
  std::deque<Sheet> sheets_ ABSL_GUARDED_BY(mutex_);
  uint64_t sheet_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::multimap<uint64_t, Sheet*> spare_ ABSL_GUARDED_BY(mutex_);
  // By stream, with none empty. The stream may be gone.
  std::map<const void*, std::deque<Pending>> pending_ ABSL_GUARDED_BY(mutex_);
  absl::Status finding_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_INSPECTOR_H_
