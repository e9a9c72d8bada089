// A fence stands for the work that some streams had been given at one moment.
// Taking one calls no driver, so a free or an unload never blocks.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_FENCE_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_FENCE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "stream_executor/platform/internal/streams/stream_state.h"

namespace stream_executor::inline v1::internal {

// Thread-compatible.
class Fence {
 public:
  // Quickest in the order of the streams' addresses.
  void Add(StreamState& stream, Ticket ticket);
  // It forgets no stream, so that Prune and Progress miss no advance.
  void Merge(const Fence& other);
  // Forgets the streams that are known to have reached it, and tells whether
  // there were any.
  bool Prune();
  // Changes whenever one of its streams is seen to advance.
  uint64_t Progress() const;

  bool IsKnownToBeReached() const;
  // Asks the drivers, and never waits.
  bool Poll() const;
  // Polls until it is reached, or the time is up.
  bool PollFor(absl::Duration limit) const;
  // Whether it can't be seen to be reached until a capture ends.
  bool IsHeldByCapture() const;
  // kFailedPrecondition in that case.
  absl::Status Wait() const;

 private:
  struct Point {
    const StreamState* key() const { return stream.get(); }

    std::shared_ptr<StreamState> stream;
    Ticket ticket;
  };
  absl::InlinedVector<Point, 2> points_;  // Sorted by key.
};

// An executor's streams. Thread-safe.
class StreamSet {
 public:
  void Add(std::shared_ptr<StreamState> stream);
  // Closes a stream whose work has finished.
  void Close(StreamState& stream);

  // From now on, fences also cover another executor's streams.
  void AddUsers(const std::shared_ptr<StreamSet>& users);

  // All work that may use the executor's memory or code.
  Fence Now() const;
  // The executor's own work.
  Fence OwnWork() const;
  // The part of that on streams that aren't wrapped.
  Fence WorkOfOwnedStreams() const;

  // "; recent kernels: ...", of the streams not known to have finished.
  std::string DescribeRecentWork() const;

 private:
  mutable absl::Mutex mutex_;
  absl::btree_set<std::shared_ptr<StreamState>> streams_
      ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<StreamSet>> users_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_STREAMS_FENCE_H_
