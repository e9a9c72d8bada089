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

}  // namespace
}  // namespace stream_executor::inline v1::conformance
