// What the checked executors of one platform know together: the allocations,
// who last used each byte, and the order among the streams. It calls no driver.
// Thread-safe.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_LEDGER_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_LEDGER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/layers/checker/history.h"
#include "stream_executor/layers/checker/operation.h"
#include "stream_executor/layers/checker/order.h"

namespace stream_executor::inline v1::internal::layers {

// The unused bytes on each side of an allocation, and how far beyond its
// arguments a kernel is watched.
inline constexpr uint64_t kGuardBytes = 4096;

// Bytes that a kernel has no right to change.
struct Watch {
  enum Kind : uint8_t {
    kReadOnly,   // An argument.
    kGuard,      // Beside an argument, and outside its allocation.
    kNeighbour,  // Beside an argument, in its allocation.
  };

  Kind kind;
  Range range;
  Use argument;
  uint64_t handovers;  // Of the allocation, at the launch.
};

class Ledger {
 public:
  // A stream's place in the order. Only the ledger touches it.
  struct Stream {
    const void* executor = nullptr;
    // False of a caller's stream, which has waits that we can't see.
    bool followed = true;
    bool exported = false;
    Moment last = {std::make_shared<Timeline>()};
    Clock clock = {};  // All that its next operation follows.
  };

  // `platform` only tells ledgers apart.
  static std::shared_ptr<Ledger> Of(const void* platform);

  // Memory.

  void AddAllocation(Range range, const void* executor);
  void AddGlobal(Range range, const std::string& name);
  // Later uses of these are findings.
  void FreeGlobal(Range range);
  void FreePinned(Range range);
  // The addresses go back to the driver.
  void Remove(Range range);
  void RemoveHost(Range range);

  // `stream` is null outside stream order. What isn't a whole allocation is
  // left for the allocator to refuse.
  absl::Status Free(Range range, Stream* stream);
  // Descriptions of what `executor` has not freed, oldest first.
  std::vector<std::string> ListLive(const void* executor);

  // The first part of `range` that no work was seen to write.
  std::optional<Range> FindUnwritten(Range range);
  // Work that we don't follow uses the memory, at times of its own.
  void NoteUnseenUse(Range range);
  // "bytes 0 to 16 of allocation 3 (64 bytes at 0x1000)"
  std::string Describe(Range range);

  // Work.

  // Only checks an operation.
  absl::Status Check(const Stream& stream, const Operation& operation);
  // Checks an operation, and unless there is a finding, adds it to the stream.
  // For a launch it also gives what to watch, in the order of addresses.
  absl::StatusOr<std::vector<Watch>> Admit(Stream& stream,
                                           const Operation& operation);
  // For work that joins a graph, and may run at any time.
  absl::Status AdmitUnordered(const Operation& operation);
  // Whether nothing but the kernel can have changed the watched bytes.
  bool WasUndisturbed(const Watch& watch);

  // Order. The clocks that are passed are guarded by the ledger too.

  void AddStream(Stream& stream);
  void RemoveStream(Stream& stream);
  void NameStream(Stream& stream, std::string name);
  void NoteExport(Stream& stream);

  Clock Read(const Clock& clock);
  Clock AllWorkOf(const void* executor);
  void Record(const Stream& stream, Clock& event);
  void Follow(Stream& stream, const Clock& event);
  void MarkAwaited(const Clock& clock);

 private:
  struct Allocation {
    Range extent() const { return {range.begin - guard, range.end + guard}; }
    std::string ToString() const;

    Range range;
    std::string name;
    uint64_t number = 0;
    uint64_t guard = 0;
    const void* executor = nullptr;  // Null for a global.
    std::string freed_by = {};       // Empty while it is live.
    RangeSet written = {};
    bool has_unseen_users = false;
    // The stream that last wrote or watched it, and how often that changed.
    std::shared_ptr<const Timeline> holder = nullptr;
    uint64_t handovers = 0;
  };

  Allocation* Find(uintptr_t address) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::string DescribeLocked(Range range) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  History& HistoryOf(const Use& use) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Status CheckBounds(const Operation& operation)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckOrder(const Stream& stream, const Operation& operation)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Append(Stream& stream, const Operation& operation)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteWrites(const Operation& operation, const Stream* stream)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Watch> ChooseWatches(const Stream& stream,
                                   const Operation& launch)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsQuiet(const Stream& stream, const Allocation& allocation, Range range)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  // By the ends of their extents.
  std::map<uintptr_t, Allocation> allocations_ ABSL_GUARDED_BY(mutex_);
  std::map<uintptr_t, Range> freed_pinned_
      ABSL_GUARDED_BY(mutex_);  // By their ends.
  uint64_t last_number_ ABSL_GUARDED_BY(mutex_) = 0;
  History device_history_ ABSL_GUARDED_BY(mutex_);
  History host_history_ ABSL_GUARDED_BY(mutex_);
  std::vector<Stream*> streams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_LEDGER_H_
