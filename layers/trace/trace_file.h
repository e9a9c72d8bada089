// Writes Chrome trace JSON. The file is whole after every write, so a crash
// loses only the latest events. Thread-safe.

#ifndef STREAM_EXECUTOR_LAYERS_TRACE_TRACE_FILE_H_
#define STREAM_EXECUTOR_LAYERS_TRACE_TRACE_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/layers/trace/quoted.h"

namespace stream_executor::inline v1::internal::layers {

// Nanoseconds on the process's trace clock.
using Nanos = int64_t;
Nanos TraceNow();

// A row of the viewer, in a group of rows.
struct Track {
  int group = 0;
  int id = 0;
};

class TraceFile {
 public:
  // All who name one file in a process share it, at once or in turn. If another
  // process is writing it, ours is `path` with ".PID" added.
  static absl::StatusOr<std::shared_ptr<TraceFile>> Open(
      const std::string& path);
  static void FlushAll();
  // Also drops all later events, so that the process can end at any moment.
  static void FinishAll();

  int NewGroup(std::string_view name);
  Track NewTrack(int group, std::string_view name);

  // `category` is a plain word, and `args` the members of a JSON object.
  void AddSlice(Track track, const Quoted& name, std::string_view category,
                Nanos start, Nanos end, std::string_view args);
  // From the slice that holds one time to the slice that holds another.
  void AddArrow(Track from, Nanos start, Track to, Nanos end);
  void AddCounter(int group, const Quoted& name, uint64_t bytes);

  // Gives the first error of any write.
  absl::Status Flush();

 private:
  struct Registry;

  TraceFile() = default;
  static absl::StatusOr<std::shared_ptr<TraceFile>> TryToOpen(
      const std::string& path);
  // Takes `descriptor`, of a file that has `size` bytes.
  absl::Status AddUser(const std::string& path, int descriptor, uint64_t size);
  void RemoveUser();
  void Add(std::string_view event);
  void Write() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::string path_ ABSL_GUARDED_BY(mutex_);
  int users_ ABSL_GUARDED_BY(mutex_) = 0;
  int descriptor_ ABSL_GUARDED_BY(mutex_) = -1;   // Open while it has users.
  uint64_t written_ ABSL_GUARDED_BY(mutex_) = 0;  // All but the closing text.
  bool has_events_ ABSL_GUARDED_BY(mutex_) = false;
  std::string buffer_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_TRACE_TRACE_FILE_H_
