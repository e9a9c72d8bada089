// The caching allocator.

#include <cstring>
#include <random>

#include "absl/time/clock.h"
#include "stream_executor/conformance/internal/case.h"
#include "stream_executor/conformance/internal/probe.h"

namespace stream_executor::inline v1::conformance {
namespace {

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

CASE(allocator, ASmallBlockDoesNotPinALargeSegment) {
  StreamExecutor& limited = t.NewExecutor({.memory_limit = 32 * kMiB});
  MUST(limited.Deallocate(MUST(limited.Allocate(25 * kMiB))));
  t.Uninitialized(2 * kMiB, &limited);
  EXPECT_EQ(t.Uninitialized(25 * kMiB, &limited).size(), 25 * kMiB);
}

CASE(allocator, ThreadsThatKeepToHalfTheLimitAreNeverRefused) {
  constexpr int kThreads = 4;
  constexpr uint64_t kShare = 256 << 10;
  StreamExecutor& limited =
      t.NewExecutor({.memory_limit = 2 * kShare * kThreads});
  t.RunThreads(kThreads, [&](int thread) {
    const auto stream = MUST(limited.CreateStream());
    std::mt19937 random(thread);
    // The first lives long, among the holes that the second leaves.
    ScopedDeviceMemory<char> small;
    for (int i = 0; i < 200; ++i) {
      const DeviceMemoryBase large =
          MUST(stream->Allocate(1 + random() % (kShare - 8192)));
      if (i % 7 == 0)
        small = {&limited, MUST(limited.Allocate(1 + random() % 4096))};
      MUST(stream->MemZero(MUST(large.ByteSlice(0, 1))));
      MUST(i % 2 == 0 ? stream->Deallocate(large) : limited.Deallocate(large));
    }
  });
}

// Its host runs far ahead of a stream that takes a millisecond for each step.
void CheckRunAhead(Case& t, bool in_stream_order, uint64_t growth) {
  t.Require(t.device.memory_bytes >= 1024 * kMiB,
            "the device has too little memory");
  StreamExecutor& fresh = t.NewExecutor();
  Stream& stream = t.NewStream(&fresh);
  for (uint64_t step = 0; step < 60; ++step) {
    const uint64_t size = 16 * kMiB + step * growth;
    const DeviceMemoryBase memory =
        MUST(in_stream_order ? stream.Allocate(size) : fresh.Allocate(size));
    MUST(stream.DoHostCallback([] { absl::SleepFor(absl::Milliseconds(1)); }));
    MUST(in_stream_order ? stream.Deallocate(memory)
                         : fresh.Deallocate(memory));
  }
  const AllocatorStatistics held = fresh.GetAllocatorStatistics();
  EXPECT(held.peak_reserved_bytes <= 2 * held.peak_live_bytes + 256 * kMiB);
}

CASE(allocator, HoldsLittleWhenTheHostRunsAhead) {
  CheckRunAhead(t, /*in_stream_order=*/false, 0);
}

CASE(allocator, HoldsLittleWhenSizesGrowInStreamOrder) {
  CheckRunAhead(t, /*in_stream_order=*/true, kMiB);
}

CASE(allocator, GoesPastItsBudgetBehindAGate) {
  t.Require(t.device.memory_bytes >= 1024 * kMiB,
            "the device has too little memory");
  StreamExecutor& fresh = t.NewExecutor();
  const Gate gate(t, t.NewStream(&fresh));
  for (int i = 0; i < 8; ++i)
    MUST(fresh.Deallocate(MUST(fresh.Allocate(32 * kMiB))));
  EXPECT(fresh.GetAllocatorStatistics().reserved_bytes >= 256 * kMiB);
}

CASE(allocator, ReusesPinnedMemoryOnlyAfterTheWorkBeforeItsFree) {
  StreamExecutor& fresh = t.NewExecutor();
  Stream& stream = t.NewStream(&fresh);
  const auto any_address = [&] {
    return MUST(fresh.AllocateHostMemory(4096)).data();
  };
  const void* first = any_address();
  EXPECT(any_address() == first);
  const Gate gate(t, stream);
  EXPECT(any_address() == first);
  EXPECT(any_address() != first);
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
