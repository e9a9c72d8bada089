// Device and pinned memory, slices, and the allocator.

#include <cstring>

#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/probe.h"

namespace stream_executor::inline v1::conformance {
namespace {

CASE(memory, HasTheSizeAskedForAndIsAlignedTo256) {
  for (const uint64_t size : {1, 3, 255, 256, 257, 4097, 1000003}) {
    const DeviceMemoryBase memory = t.Uninitialized(size);
    EXPECT_EQ(memory.size(), size);
    EXPECT(!memory.is_null());
    EXPECT_EQ(memory.address() % 256, 0);
  }
}

CASE(memory, AllocationsKeepTheirOwnBytes) {
  std::vector<DeviceMemoryBase> all;
  for (size_t i = 1; i <= 24; ++i)
    all.push_back(t.UploadBytes(Noise(i * i * 13, i)));
  for (size_t i = 1; i <= 24; ++i)
    EXPECT_EQ(t.ReadBytes(all[i - 1]), Noise(i * i * 13, i));
}

CASE(memory, ArrayIsCountedInElements) {
  const ScopedDeviceMemory<double> x(&t.executor,
                                     MUST(t.executor.AllocateArray<double>(7)));
  EXPECT_EQ(x->size(), 56);
  EXPECT_EQ(x->ElementCount(), 7);
  EXPECT(x->base() == x->opaque());
}

CASE(memory, ZeroBytesGiveNullAndFreeingNullDoesNothing) {
  const DeviceMemoryBase none = MUST(t.executor.Allocate(0));
  EXPECT(none.is_null() && none.size() == 0);
  EXPECT(MUST(t.stream.AllocateArray<int>(0)).is_null());
  MUST(t.executor.Deallocate(none));
  MUST(t.stream.Deallocate({}));
  EXPECT_EQ(t.allocations(), 0);
}

CASE(memory, TooMuchIsAnErrorAndTheNextAllocationWorks) {
  for (const uint64_t size :
       {uint64_t{1} << 60, UINT64_MAX - 100, UINT64_MAX}) {
    EXPECT_ERROR(t.executor.Allocate(size), kResourceExhausted);
    EXPECT_ERROR(t.stream.Allocate(size), kResourceExhausted);
  }
  EXPECT_HOLDS(t.Upload({1}), 1);
}

CASE(memory, ArrayWhoseSizeOverflowsIsRefused) {
  constexpr uint64_t kCount = (uint64_t{1} << 62) + 1;
  EXPECT_ERROR(t.executor.AllocateArray<int>(kCount), kInvalidArgument);
  EXPECT_ERROR(t.stream.AllocateArray<int>(kCount), kInvalidArgument);
  EXPECT_EQ(t.allocations(), 0);
}

CASE(memory, FreeingTwiceIsAnError) {
  const DeviceMemoryBase memory = MUST(t.executor.Allocate(64));
  MUST(t.executor.Deallocate(memory));
  EXPECT_ERROR(t.executor.Deallocate(memory), kInvalidArgument);
  EXPECT_ERROR(t.stream.Deallocate(memory), kInvalidArgument);
  EXPECT_EQ(t.allocations(), 0);
}

CASE(memory, FreeingASliceIsAnError) {
  const Ints x = t.Upload(Iota(256));
  for (const uint64_t first : {0, 1, 64})
    EXPECT_ERROR(t.executor.Deallocate(t.Slice(x, first, 64)),
                 kInvalidArgument);
  EXPECT_EQ(t.allocations(), 1);
}

CASE(memory, FreeingOnAnotherExecutorIsAnError) {
  const Ints x = t.Upload({1});
  StreamExecutor& other = t.NewExecutor();
  EXPECT_ERROR(other.Deallocate(x), kInvalidArgument);
  EXPECT_ERROR(t.NewStream(&other).Deallocate(x), kInvalidArgument);
  EXPECT_HOLDS(x, 1);
}

CASE(memory, SliceHasTheOffsetSizeAndOwner) {
  const Ints x = t.Upload(Iota(8));
  const Ints part = t.Slice(x, 3, 2);
  EXPECT_EQ(part.address(), x.address() + 12);
  EXPECT(part.owner() == x.owner());
  EXPECT(part == MUST(x.ByteSlice(12, 8)));
  EXPECT_HOLDS(part, 3, 4);
  EXPECT_EQ(t.Slice(x, 8, 0).size(), 0);
}

CASE(memory, SliceOutsideIsOutOfRange) {
  const Ints x = t.Zeros(8);
  EXPECT_ERROR(x.Slice(7, 2), kOutOfRange, "8");
  EXPECT_ERROR(x.Slice(9, 0), kOutOfRange);
  EXPECT_ERROR(x.Slice(uint64_t{1} << 62, 1), kOutOfRange);
  EXPECT_ERROR(x.ByteSlice(1, UINT64_MAX), kOutOfRange);
}

CASE(memory, OverlapsOnlyWhereBytesAreShared) {
  const Ints x = t.Zeros(8);
  EXPECT(t.Slice(x, 0, 5).Overlaps(t.Slice(x, 4, 4)));
  EXPECT(!t.Slice(x, 0, 4).Overlaps(t.Slice(x, 4, 4)));
  EXPECT(!x.Overlaps(t.Slice(x, 4, 0)));
}

CASE(memory, ScopedIsFreedWhenDestroyedOrAssignedTo) {
  {
    ScopedDeviceMemory<int> x(&t.executor, MUST(t.executor.Allocate(4)));
    x = ScopedDeviceMemory<int>(&t.executor, MUST(t.executor.Allocate(8)));
    const ScopedDeviceMemory<int> moved(std::move(x));
    EXPECT_EQ(moved->ElementCount(), 2);
    MUST(t.executor.SynchronizeAllActivity());
    EXPECT_EQ(t.allocations(), 1);
  }
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_EQ(t.allocations(), 0);
}

CASE(memory, ReleasedScopedIsTheCallersToFree) {
  const Ints x =
      ScopedDeviceMemory<int>(&t.executor, MUST(t.executor.Allocate(4)))
          .Release();
  t.Set(t.stream, x, 3);
  EXPECT_HOLDS(x, 3);
  MUST(t.executor.Deallocate(x));
}

CASE(memory, PinnedIsAlignedAndMoves) {
  HostMemory first = MUST(t.executor.AllocateHostMemory(10));
  std::memcpy(first.data(), "0123456789", 10);
  HostMemory second = MUST(t.executor.AllocateHostMemory(300));
  second = std::move(first);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(second.data()) % 256, 0);
  EXPECT_EQ(second.span<int>().size(), 2);
  EXPECT_EQ(std::string_view(second.span<char>().data(), second.size()),
            "0123456789");
}

CASE(memory, PinnedOfNoBytesIsNullAndTooMuchIsAnError) {
  EXPECT(MUST(t.executor.AllocateHostMemory(0)).data() == nullptr);
  EXPECT_ERROR(t.executor.AllocateHostMemory(uint64_t{1} << 60),
               kResourceExhausted);
  EXPECT_ERROR(t.executor.AllocateHostMemory(UINT64_MAX), kResourceExhausted);
}

CASE(allocator, CountsLiveAndPeakBytes) {
  StreamExecutor& fresh = t.NewExecutor();
  t.Uninitialized(1, &fresh);
  MUST(fresh.Deallocate(MUST(fresh.Allocate(1000))));
  MUST(fresh.SynchronizeAllActivity());
  const AllocatorStatistics statistics = fresh.GetAllocatorStatistics();
  EXPECT_EQ(statistics.live_allocations, 1);
  EXPECT_EQ(statistics.live_bytes, 256);
  EXPECT_EQ(statistics.peak_live_bytes, 1280);
  EXPECT(statistics.peak_reserved_bytes >= statistics.reserved_bytes);
  EXPECT(statistics.largest_free_block >= 1024);
  EXPECT(statistics.reserved_bytes >= 256 + statistics.largest_free_block);
}

CASE(allocator, ReusesFreedMemoryWithoutTheDriver) {
  Probe& probe = NewProbe(t);
  for (int i = 0; i < 50; ++i)
    MUST(probe.executor->Deallocate(MUST(probe.executor->Allocate(4 * kMiB))));
  EXPECT_EQ(probe.allocations.load(), 1);
  EXPECT_EQ(probe.executor->GetAllocatorStatistics().driver_allocations, 1);
}

CASE(allocator, PacksSmallAllocationsTogether) {
  StreamExecutor& fresh = t.NewExecutor();
  for (int i = 0; i < 200; ++i) t.Uninitialized(100, &fresh);
  EXPECT(fresh.GetAllocatorStatistics().driver_allocations <= 2);
}

CASE(allocator, JoinsFreedNeighbours) {
  StreamExecutor& fresh = t.NewExecutor();
  DeviceMemoryBase pieces[8];
  for (DeviceMemoryBase& piece : pieces) piece = MUST(fresh.Allocate(4096));
  for (const int i : {1, 6, 3, 0, 7, 4, 2, 5})
    MUST(fresh.Deallocate(pieces[i]));
  MUST(fresh.SynchronizeAllActivity());
  const AllocatorStatistics statistics = fresh.GetAllocatorStatistics();
  EXPECT_EQ(statistics.largest_free_block, statistics.reserved_bytes);
}

CASE(allocator, TrimGivesBackAllButWhatIsLive) {
  Probe& probe = NewProbe(t);
  StreamExecutor& executor = *probe.executor;
  Stream& stream = t.NewStream(&executor);
  const Ints kept = MUST(executor.AllocateArray<int>(1));
  MUST(stream.Memset32(kept, 9));
  MUST(stream.Deallocate(MUST(stream.Allocate(8 * kMiB))));
  MUST(executor.TrimMemory());
  EXPECT_EQ(t.Read(kept, &stream), Values{9});
  MUST(executor.Deallocate(kept));
  MUST(executor.TrimMemory());
  EXPECT_EQ(executor.GetAllocatorStatistics().reserved_bytes, 0);
  EXPECT_EQ(probe.frees.load(), probe.allocations.load());
}

CASE(allocator, GivesBackOutgrownMemoryBesideAnExportedStream) {
  t.Require(t.can.native_handles, "the device has no native handles");
  StreamExecutor& fresh = t.NewExecutor();
  Stream& exported = t.NewStream(&fresh);
  MUST(exported.native_handle());
  // Each is too large for all before it. Giving those back is opportunistic.
  uint64_t taken = 0;
  uint64_t reserved = 0;
  while (reserved == taken) {
    EXPECT(taken < t.device.memory_bytes / 2 && taken < (1 << 30));
    const uint64_t size = fresh.GetAllocatorStatistics().largest_free_block + 1;
    MUST(fresh.Deallocate(MUST(fresh.Allocate(size))));
    MUST(exported.BlockHostUntilDone());
    const AllocatorStatistics held = fresh.GetAllocatorStatistics();
    taken += held.largest_free_block;
    reserved = held.reserved_bytes;
  }
}

CASE(allocator, KeepsToItsLimit) {
  StreamExecutor& limited = t.NewExecutor({.memory_limit = 4 * kMiB});
  t.Uninitialized(3 * kMiB, &limited);
  EXPECT_ERROR(limited.Allocate(2 * kMiB), kResourceExhausted);
  EXPECT(limited.GetAllocatorStatistics().peak_reserved_bytes <= 4 * kMiB);
}

CASE(allocator, WorksUnderALimitOfAFewBytes) {
  StreamExecutor& limited = t.NewExecutor({.memory_limit = 1024});
  EXPECT_HOLDS(t.Upload({1, 2}, &limited), 1, 2);
  EXPECT_ERROR(limited.Allocate(1024), kResourceExhausted);
}

CASE(allocator, GivesUpItsCacheBeforeItFails) {
  StreamExecutor& limited = t.NewExecutor({.memory_limit = 8 * kMiB});
  for (const uint64_t size : {3 * kMiB, 6 * kMiB, 8 * kMiB, kMiB}) {
    const DeviceMemoryBase memory = MUST(limited.Allocate(size));
    EXPECT_EQ(limited.GetAllocatorStatistics().live_bytes, size);
    MUST(limited.Deallocate(memory));
  }
}

CASE(allocator, WaitsForPendingFreesBeforeItFails) {
  StreamExecutor& limited = t.NewExecutor({.memory_limit = 2 * kMiB});
  Stream& stream = t.NewStream(&limited);
  const DeviceMemoryBase first = MUST(limited.Allocate(2 * kMiB));
  MUST(stream.MemZero(first));
  const Gate gate(t, stream);
  MUST(stream.MemZero(first));
  MUST(limited.Deallocate(first));
  t.RunThreads(2, [&](int i) {
    if (i == 0) {
      EXPECT_EQ(t.Uninitialized(2 * kMiB, &limited).size(), 2 * kMiB);
    } else {
      EXPECT(t.IsHeldBack(stream));
      gate.Open();
    }
  });
}

CASE(allocator, RecoversFromTheDriversRefusal) {
  Probe& probe = NewProbe(t);
  probe.refuse_allocations = true;
  EXPECT_ERROR(probe.executor->Allocate(100), kResourceExhausted);
  EXPECT_EQ(probe.executor->GetAllocatorStatistics().reserved_bytes, 0);
  probe.refuse_allocations = false;
  EXPECT_EQ(t.Read(t.Upload({4}, probe.executor), &t.NewStream(probe.executor)),
            Values{4});
}

CASE(allocator, SwitchedOffPassesEachAllocationToTheDriver) {
  Probe& probe = NewProbe(t, {.caching_allocator = false});
  for (int i = 0; i < 3; ++i)
    MUST(probe.executor->Deallocate(MUST(probe.executor->Allocate(100))));
  MUST(probe.executor->SynchronizeAllActivity());
  EXPECT_EQ(probe.allocations.load(), 3);
  EXPECT_EQ(probe.frees.load(), 3);
}

CASE(allocator, StreamReusesWhatItFreedAtOnceAndInOrder) {
  const Ints results = t.Zeros(2);
  const Ints first = MUST(t.stream.AllocateArray<int>(1));
  const Gate gate(t, t.stream);
  t.Set(t.stream, first, 1);
  MUST(t.stream.MemcpyD2D(first, t.Slice(results, 0, 1)));
  MUST(t.stream.Deallocate(first));
  const Ints second = MUST(t.stream.AllocateArray<int>(1));
  t.Set(t.stream, second, 2);
  MUST(t.stream.MemcpyD2D(second, t.Slice(results, 1, 1)));
  MUST(t.stream.Deallocate(second));
  gate.Open();
  EXPECT_EQ(second.address(), first.address());
  EXPECT_HOLDS(results, 1, 2);
}

CASE(allocator, OthersDoNotGetWhatABusyStreamFreed) {
  Stream& other = t.NewStream();
  t.Uninitialized(4);  // So that the rest come from the cache.
  const DeviceMemoryBase freed = MUST(t.stream.Allocate(256));
  const Gate gate(t, t.stream);
  MUST(t.stream.MemZero(freed));
  MUST(t.stream.Deallocate(freed));
  for (int i = 0; i < 8; ++i) {
    EXPECT(!t.Uninitialized(256).Overlaps(freed));
    const DeviceMemoryBase theirs = MUST(other.Allocate(256));
    t.Keep(std::make_unique<ScopedDeviceMemory<char>>(&t.executor, theirs));
    EXPECT(!theirs.Overlaps(freed));
  }
}

CASE(allocator, EitherKindOfFreeTakesEitherKindOfMemory) {
  const DeviceMemoryBase ordered = MUST(t.stream.Allocate(100));
  const DeviceMemoryBase plain = MUST(t.executor.Allocate(100));
  EXPECT_EQ(ordered.address() % 256, 0);
  EXPECT_EQ(t.allocations(), 2);
  MUST(t.executor.Deallocate(ordered));
  MUST(t.stream.Deallocate(plain));
  MUST(t.executor.SynchronizeAllActivity());
  EXPECT_EQ(t.allocations(), 0);
}

CASE(allocator, GetsBackWhatADestroyedStreamFreed) {
  StreamExecutor& fresh = t.NewExecutor();
  for (int i = 0; i < 10; ++i) {
    const auto stream = MUST(fresh.CreateStream());
    const DeviceMemoryBase memory = MUST(stream->Allocate(4 * kMiB));
    MUST(stream->MemZero(MUST(memory.ByteSlice(0, 64))));
    MUST(stream->Deallocate(memory));
  }
  EXPECT(fresh.GetAllocatorStatistics().driver_allocations <= 2);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
