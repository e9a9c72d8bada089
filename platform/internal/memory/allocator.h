// An executor's caching allocator. Thread-safe.
//
// A freed block is in one of three places: pending, until the fence of its free
// is reached; in the list of the stream that freed it, for that stream alone;
// or in the list that anybody may take from.
//
// The mutex is never held in a driver, which may be waiting for a host callback
// that frees.

#ifndef STREAM_EXECUTOR_PLATFORM_INTERNAL_MEMORY_ALLOCATOR_H_
#define STREAM_EXECUTOR_PLATFORM_INTERNAL_MEMORY_ALLOCATOR_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/internal/memory/block_pool.h"
#include "stream_executor/platform/internal/streams/fence.h"
#include "stream_executor/platform/internal/streams/reaper.h"

namespace stream_executor::inline v1::internal {

class Allocator {
 public:
  struct Options {
    bool caching = true;
    uint64_t limit = UINT64_MAX;
  };

  Allocator(StreamExecutorInterface& device, const StreamSet& streams,
            Reaper& reaper, Options options);
  // All work has finished, and the reaper has stopped.
  ~Allocator();

  // `stream` is null outside stream order. `size` isn't zero.
  absl::StatusOr<void*> Allocate(uint64_t size, StreamState* stream);
  // Calls no driver.
  absl::Status Deallocate(const DeviceMemoryBase& memory, StreamState* stream);

  // Frees for all what is known to be unused by now. Calls no driver.
  void Collect();
  absl::Status Trim();
  AllocatorStatistics GetStatistics();

 private:
  struct Live {
    Block* block;
    uint64_t requested;
  };
  struct Pending {
    Block* block;
    Fence fence;
  };
  struct StreamList {
    std::shared_ptr<StreamState> stream;
    FreeList list = {};
    Ticket last_ticket = 0;
  };

  enum class Effort : uint8_t { kQuick, kThorough, kLastResort };

  void* Reuse(uint64_t size, uint64_t requested, StreamState* stream,
              Effort effort) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void* HandOut(Block* block, uint64_t requested)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<void*> AllocateSlowly(uint64_t size, uint64_t requested,
                                       StreamState* stream);
  // What it means to hold at most, once `size` more bytes are live.
  uint64_t BudgetFor(uint64_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  uint64_t SegmentSizeFor(uint64_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<void*> Grow(uint64_t segment_size, uint64_t size,
                             uint64_t requested);
  void ReleaseFreeSegments(uint64_t bytes);
  void Release(DriverMemory segment);
  absl::Status WaitForFrees();

  StreamList* FindList(const StreamState* stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Fence FenceOfFrees();
  void CollectOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CollectAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status OutOfMemory(uint64_t requested, std::string_view cause);

  StreamExecutorInterface& device_;
  const StreamSet& streams_;
  Reaper& reaper_;
  const Options options_;
  const uint64_t max_segment_;

  absl::Mutex mutex_;
  BlockPool pool_ ABSL_GUARDED_BY(mutex_);
  FreeList free_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<StreamList>> stream_lists_
      ABSL_GUARDED_BY(mutex_);
  std::deque<Pending> pending_ ABSL_GUARDED_BY(mutex_);
  Fence pending_fence_ ABSL_GUARDED_BY(mutex_);  // All of `pending_`.
  absl::flat_hash_map<void*, Live> live_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<void*, uint64_t> segments_ ABSL_GUARDED_BY(mutex_);
  uint64_t being_reserved_ ABSL_GUARDED_BY(mutex_) = 0;
  AllocatorStatistics statistics_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_INTERNAL_MEMORY_ALLOCATOR_H_
