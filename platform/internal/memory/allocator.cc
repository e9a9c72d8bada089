#include "stream_executor/platform/internal/memory/allocator.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr uint64_t kAlignment = 256;
constexpr uint64_t kSegmentUnit = 2 << 20;  // A GPU's large page.
// A small device can't spare that, and a simulator's checks cost by the byte.
constexpr uint64_t kSmallDevice = 128 << 20;
constexpr uint64_t kSmallSegmentUnit = 32 << 10;
constexpr uint64_t kLargestRequest = uint64_t{1} << 62;

// Only an event can tell that a stream which others use is idle. This is about
// what the driver's allocation takes.
constexpr absl::Duration kTimeToSeeIdle = absl::Microseconds(200);

constexpr uint64_t RoundUp(uint64_t size, uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

Allocator::Allocator(StreamExecutorInterface& device, const StreamSet& streams,
                     Reaper& reaper, Options options)
    : device_(device),
      streams_(streams),
      reaper_(reaper),
      options_(options),
      max_segment_(std::min({device.description().max_allocation_bytes,
                             options.limit, kLargestRequest})) {}

Allocator::~Allocator() {
  for (const auto& [address, size] : segments_)
    device_.Deallocate(address, size);
}

absl::StatusOr<void*> Allocator::Allocate(uint64_t size, StreamState* stream) {
  if (size > max_segment_) [[unlikely]] {
    return OutOfMemory(
        size, absl::StrCat("the limit for one allocation is ", max_segment_));
  }
  const uint64_t rounded = RoundUp(size, kAlignment);
  {
    absl::MutexLock lock(&mutex_);
    CollectOldest();
    if (void* address = Reuse(rounded, size, stream, Effort::kQuick))
      return address;
  }
  return AllocateSlowly(rounded, size, stream);
}

Allocator::StreamList* Allocator::FindList(const StreamState* stream) {
  for (const auto& entry : stream_lists_) {
    if (entry->stream.get() == stream) return entry.get();
  }
  return nullptr;
}

void* Allocator::Reuse(uint64_t size, uint64_t requested, StreamState* stream,
                       Effort effort) {
  if (effort != Effort::kQuick) CollectAll();
  StreamList* own = FindList(stream);
  const auto best_fit = [&](bool large) {
    Block* ours = own == nullptr ? nullptr : own->list.BestFit(size, large);
    if (ours != nullptr && ours->size == size) return ours;
    Block* common = free_.BestFit(size, large);
    return ours != nullptr && (common == nullptr || ours->size <= common->size)
               ? ours
               : common;
  };
  const bool large = size > kMaxSmallBlock;
  Block* block = best_fit(large);
  if (block == nullptr && effort == Effort::kLastResort)
    block = best_fit(!large);
  if (block != nullptr) return HandOut(pool_.Take(block, size), requested);
  if (own != nullptr && effort != Effort::kQuick)
    block = pool_.TakeAcross(own->list, free_, size);
  return block == nullptr ? nullptr : HandOut(block, requested);
}

void* Allocator::HandOut(Block* block, uint64_t requested) {
  live_.emplace(block->address, Live{block, requested});
  statistics_.live_bytes += block->size;
  statistics_.peak_live_bytes =
      std::max(statistics_.peak_live_bytes, statistics_.live_bytes);
  return block->address;
}

uint64_t Allocator::BudgetFor(uint64_t size) {
  const uint64_t peak =
      std::max(statistics_.peak_live_bytes, statistics_.live_bytes + size);
  return peak + peak / 8;
}

uint64_t Allocator::SegmentSizeFor(uint64_t size) {
  if (!options_.caching) return size;
  // Segments grow with the heap, so that large blocks can share one.
  const uint64_t reserved = statistics_.reserved_bytes;
  const uint64_t room = std::max(BudgetFor(size), reserved) - reserved;
  const uint64_t shared =
      size > kMaxSmallBlock ? std::min(room, reserved / 16) : 0;
  const uint64_t unit = device_.description().memory_bytes <= kSmallDevice
                            ? kSmallSegmentUnit
                            : kSegmentUnit;
  const uint64_t wanted = RoundUp(std::max(size, shared), unit);
  return wanted <= max_segment_ ? wanted : size;
}

absl::StatusOr<void*> Allocator::AllocateSlowly(uint64_t size,
                                                uint64_t requested,
                                                StreamState* stream) {
  FenceOfFrees().Poll();
  uint64_t segment_size = 0;
  uint64_t excess = 0;
  {
    absl::MutexLock lock(&mutex_);
    if (void* address = Reuse(size, requested, stream, Effort::kThorough))
      return address;
    segment_size = SegmentSizeFor(size);
    const uint64_t after = statistics_.reserved_bytes + segment_size;
    if (free_.HasWholeSegment())
      excess = after - std::min(after, BudgetFor(size));
  }
  // Beside a running kernel, a driver's free stalls every thread's launches.
  if (excess > 0 && streams_.Now().PollFor(kTimeToSeeIdle))
    ReleaseFreeSegments(excess);
  absl::StatusOr<void*> result = Grow(segment_size, size, requested);
  if (!absl::IsResourceExhausted(result.status())) return result;

  // During a capture the wait fails, and only the cache can help.
  WaitForFrees().IgnoreError();
  {
    absl::MutexLock lock(&mutex_);
    if (void* address = Reuse(size, requested, stream, Effort::kLastResort))
      return address;
  }
  ReleaseFreeSegments(UINT64_MAX);
  result = Grow(size, size, requested);
  if (!absl::IsResourceExhausted(result.status())) return result;
  return OutOfMemory(requested, result.status().message());
}

absl::StatusOr<void*> Allocator::Grow(uint64_t segment_size, uint64_t size,
                                      uint64_t requested) {
  {
    absl::MutexLock lock(&mutex_);
    if (statistics_.reserved_bytes + being_reserved_ + segment_size >
        options_.limit) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the memory limit is ", options_.limit));
    }
    being_reserved_ += segment_size;
  }
  // Without the cache, checkers are to see the very bounds that were asked for.
  const uint64_t driver_size = options_.caching ? segment_size : requested;
  const absl::StatusOr<void*> address = device_.Allocate(driver_size);
  absl::MutexLock lock(&mutex_);
  being_reserved_ -= segment_size;
  if (!address.ok()) return address;
  segments_.emplace(*address, driver_size);
  ++statistics_.driver_allocations;
  statistics_.reserved_bytes += segment_size;
  statistics_.peak_reserved_bytes =
      std::max(statistics_.peak_reserved_bytes, statistics_.reserved_bytes);
  Block* block =
      pool_.AddSegment({*address, segment_size}, size > kMaxSmallBlock);
  pool_.Shrink(block, size, free_);
  return HandOut(block, requested);
}

absl::Status Allocator::Deallocate(const DeviceMemoryBase& memory,
                                   StreamState* stream) {
  Fence fence;
  if (stream == nullptr || !options_.caching) fence = streams_.Now();

  absl::MutexLock lock(&mutex_);
  const auto found = live_.find(memory.opaque());
  if (found == live_.end() || found->second.requested != memory.size())
      [[unlikely]] {
    return absl::InvalidArgumentError(absl::StrCat(
        "can't free ", memory.size(), " bytes at 0x",
        absl::Hex(memory.address()), ": ",
        found == live_.end()
            ? "no live allocation starts there; it is a slice, was freed "
              "already, or isn't from Allocate"
            : absl::StrCat("the allocation there has ", found->second.requested,
                           " bytes")));
  }
  Block* block = found->second.block;
  live_.erase(found);
  statistics_.live_bytes -= block->size;

  if (!options_.caching) {
    reaper_.Defer(
        std::move(fence),
        [this, segment = pool_.RemoveSegment(block)] { Release(segment); });
  } else if (!fence.IsKnownToBeReached()) {
    pending_fence_.Merge(fence);
    pending_.push_back({block, std::move(fence)});
  } else if (const Ticket ticket = stream == nullptr ? 0 : stream->TakeTicket();
             stream == nullptr || stream->KnownToHaveReached(ticket)) {
    pool_.Give(block, free_);
  } else {
    StreamList* own = FindList(stream);
    if (own == nullptr) {
      own =
          stream_lists_.emplace_back(new StreamList{stream->shared_from_this()})
              .get();
    }
    own->last_ticket = std::max(own->last_ticket, ticket);
    pool_.Give(block, own->list, ticket);
  }
  return absl::OkStatus();
}

void Allocator::CollectOldest() {
  while (!pending_.empty() && pending_.front().fence.IsKnownToBeReached()) {
    pool_.Give(pending_.front().block, free_);
    pending_.pop_front();
  }
}

void Allocator::CollectAll() {
  std::erase_if(pending_, [&](const Pending& pending) {
    if (!pending.fence.IsKnownToBeReached()) return false;
    pool_.Give(pending.block, free_);
    return true;
  });
  pending_fence_.Prune();
  std::erase_if(stream_lists_, [&](const std::unique_ptr<StreamList>& entry) {
    pool_.Move(entry->list, free_, [&](Ticket ticket) {
      return entry->stream->KnownToHaveReached(ticket);
    });
    return entry->list.entries.empty();
  });
}

void Allocator::Collect() {
  absl::MutexLock lock(&mutex_);
  CollectAll();
}

Fence Allocator::FenceOfFrees() {
  absl::MutexLock lock(&mutex_);
  Fence fence = pending_fence_;
  for (const auto& entry : stream_lists_) {
    if (!entry->list.entries.empty())
      fence.Add(*entry->stream, entry->last_ticket);
  }
  return fence;
}

absl::Status Allocator::WaitForFrees() {
  return options_.caching ? FenceOfFrees().Wait() : reaper_.Drain();
}

void Allocator::ReleaseFreeSegments(uint64_t bytes) {
  mutex_.Lock();
  const std::vector<DriverMemory> segments =
      pool_.RemoveFreeSegments(free_, bytes);
  mutex_.Unlock();
  for (const DriverMemory segment : segments) Release(segment);
}

void Allocator::Release(DriverMemory segment) {
  mutex_.Lock();
  const uint64_t driver_size = segments_.extract(segment.address).mapped();
  mutex_.Unlock();
  device_.Deallocate(segment.address, driver_size);
  absl::MutexLock lock(&mutex_);
  statistics_.reserved_bytes -= segment.size;
}

absl::Status Allocator::Trim() {
  SE_RETURN_IF_ERROR(WaitForFrees());
  Collect();
  ReleaseFreeSegments(UINT64_MAX);
  return absl::OkStatus();
}

AllocatorStatistics Allocator::GetStatistics() {
  absl::MutexLock lock(&mutex_);
  CollectAll();
  AllocatorStatistics statistics = statistics_;
  statistics.live_allocations = live_.size();
  statistics.largest_free_block = free_.Largest();
  return statistics;
}

absl::Status Allocator::OutOfMemory(uint64_t requested,
                                    std::string_view cause) {
  const AllocatorStatistics now = GetStatistics();
  return absl::ResourceExhaustedError(absl::StrCat(
      "out of memory: ", requested, " bytes were asked for, with ",
      now.live_bytes, " in use in ", now.live_allocations, " allocations, ",
      now.reserved_bytes, " reserved, and ", now.largest_free_block,
      " in the largest free block (", cause, ")"));
}

}  // namespace stream_executor::inline v1::internal
