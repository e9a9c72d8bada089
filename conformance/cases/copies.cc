// Copies and fills.

#include <cstring>

#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {
namespace {

// Fills [offset, offset + size) of some noise, and checks all of it.
void ExpectFilled(Case& t, FillPattern pattern, size_t offset, size_t size) {
  std::string expected = Noise(offset + size + 9);
  const DeviceMemoryBase memory = t.UploadBytes(expected);
  MUST(t.stream.Fill(MUST(memory.ByteSlice(offset, size)), pattern));
  for (size_t i = 0; i < size; i += pattern.size)
    std::memcpy(&expected[offset + i], &pattern.value, pattern.size);
  EXPECT_EQ(t.ReadBytes(memory), expected);
}

CASE(copy, RoundTripsOddSizes) {
  for (const size_t size : {1, 2, 3, 7, 255, 257, 4099, 65537})
    EXPECT_EQ(t.ReadBytes(t.UploadBytes(Noise(size, size))), Noise(size, size));
}

CASE(copy, RoundTripsPageableMemoryOfManyMegabytes) {
  const std::string bytes = Noise(19 * kMiB + 5);
  EXPECT_EQ(t.ReadBytes(t.UploadBytes(bytes)), bytes);
}

CASE(copy, RoundTripsPinnedMemory) {
  const absl::Span<int> in = t.Pinned(Iota(3001));
  const absl::Span<int> out = t.Pinned(Values(3001));
  const Ints x = t.Zeros(3001);
  MUST(t.stream.MemcpyH2D(in, x));
  MUST(t.stream.MemcpyD2H(x, out));
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(Copy(out), Iota(3001));
}

CASE(copy, ToTheDeviceAtOddOffsetsTouchesNothingElse) {
  const DeviceMemoryBase text = t.UploadBytes("............");
  MUST(t.stream.MemcpyH2D(&"xabcde"[1], MUST(text.ByteSlice(3, 8)), 5));
  EXPECT_EQ(t.ReadBytes(text), "...abcde....");
}

CASE(copy, ToTheHostAtOddOffsetsTouchesNothingElse) {
  const DeviceMemoryBase text = t.UploadBytes("0123456789");
  std::string out = "........";
  MUST(t.stream.MemcpyD2H(MUST(text.ByteSlice(3, 7)), &out[1], 5));
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(out, ".34567..");
}

CASE(copy, OnTheDeviceAtOddOffsetsTouchesNothingElse) {
  const DeviceMemoryBase from = t.UploadBytes("0123456789");
  const DeviceMemoryBase to = t.UploadBytes("..........");
  MUST(
      t.stream.MemcpyD2D(MUST(from.ByteSlice(1, 5)), MUST(to.ByteSlice(3, 7))));
  EXPECT_EQ(t.ReadBytes(to), "...12345..");
  EXPECT_EQ(t.ReadBytes(from), "0123456789");
}

CASE(copy, OnTheDeviceOfMegabytes) {
  const std::string bytes = Noise(3 * kMiB + 1);
  const DeviceMemoryBase to = t.Uninitialized(bytes.size());
  MUST(t.stream.MemcpyD2D(t.UploadBytes(bytes), to));
  EXPECT_EQ(t.ReadBytes(to), bytes);
}

CASE(copy, OfPartsOfPinnedMemory) {
  const absl::Span<int> host = t.Pinned(Iota(8));
  const Ints x = t.Zeros(3);
  MUST(t.stream.MemcpyH2D(host.subspan(1, 3), x));
  MUST(t.stream.MemcpyD2H(x, host.subspan(5, 3)));
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(Copy(host), {0, 1, 2, 3, 4, 1, 2, 3});
}

CASE(copy, ToALargerSpanLeavesItsRest) {
  Values out(4, -1);
  MUST(t.stream.MemcpyD2H(t.Upload({1, 2}), absl::MakeSpan(out)));
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(out, {1, 2, -1, -1});
}

CASE(copy, BetweenNeighboursInOneAllocation) {
  const Ints x = t.Upload(Iota(6));
  MUST(t.stream.MemcpyD2D(t.Slice(x, 3, 3), t.Slice(x, 0, 3)));
  EXPECT_HOLDS(x, 3, 4, 5, 3, 4, 5);
}

CASE(copy, OntoItselfChangesNothing) {
  const Ints x = t.Upload({1, 2, 3});
  MUST(t.stream.MemcpyD2D(x, x));
  MUST(t.stream.MemcpyD2D(t.Slice(x, 0, 2), x));
  EXPECT_HOLDS(x, 1, 2, 3);
}

CASE(copy, ThatOverlapsIsRefused) {
  const Ints x = t.Upload(Iota(4));
  EXPECT_ERROR(t.stream.MemcpyD2D(t.Slice(x, 0, 3), t.Slice(x, 1, 3)),
               kInvalidArgument, "overlap");
  EXPECT_ERROR(t.stream.MemcpyD2D(t.Slice(x, 1, 3), x), kInvalidArgument,
               "overlap");
  EXPECT_HOLDS(x, 0, 1, 2, 3);
}

CASE(copy, OverlapCountsOnlyTheBytesCopied) {
  const Ints x = t.Upload(Iota(4));
  MUST(t.stream.MemcpyD2D(t.Slice(x, 2, 2), x));
  EXPECT_HOLDS(x, 2, 3, 2, 3);
}

CASE(copy, OfNoBytesDoesNothing) {
  const Ints x = t.Upload({1});
  MUST(t.stream.MemcpyH2D(nullptr, x, 0));
  MUST(t.stream.MemcpyH2D(nullptr, {}, 0));
  MUST(t.stream.MemcpyD2H(x, nullptr, 0));
  MUST(t.stream.MemcpyD2D({}, x));
  MUST(t.stream.MemcpyD2D({}, {}));
  EXPECT_HOLDS(x, 1);
}

CASE(copy, PastTheEndOfTheDestinationIsAnErrorWithBothSizes) {
  const Ints x = t.Upload({1, 2, 3});
  Values host(5);
  EXPECT_ERROR(t.stream.MemcpyH2D(absl::MakeSpan(host), x), kInvalidArgument,
               "20", "12");
  EXPECT_ERROR(t.stream.MemcpyD2D(t.Zeros(5), x), kInvalidArgument, "20", "12");
  EXPECT_ERROR(t.stream.MemcpyD2H(x, absl::MakeSpan(host).first(2)),
               kInvalidArgument, "12", "8");
  EXPECT_HOLDS(x, 1, 2, 3);
  EXPECT_EQ(host, Values(5));
}

CASE(copy, PastTheEndOfTheSourceIsAnErrorWithBothSizes) {
  Values host(5);
  EXPECT_ERROR(t.stream.MemcpyD2H(t.Upload({1, 2, 3}), host.data(), 20),
               kInvalidArgument, "20", "12");
  EXPECT_EQ(host, Values(5));
}

CASE(copy, WithANullPointerIsRefused) {
  const Ints x = t.Upload({1});
  const DeviceMemoryBase null(nullptr, 4);
  int value = 0;
  EXPECT_ERROR(t.stream.MemcpyH2D(nullptr, x, 4), kInvalidArgument);
  EXPECT_ERROR(t.stream.MemcpyD2H(x, nullptr, 4), kInvalidArgument);
  EXPECT_ERROR(t.stream.MemcpyH2D(&value, null, 4), kInvalidArgument);
  EXPECT_ERROR(t.stream.MemcpyD2H(null, &value, 4), kInvalidArgument);
  EXPECT_ERROR(t.stream.MemcpyD2D(null, x), kInvalidArgument);
  EXPECT_ERROR(t.stream.MemcpyD2D(x, null), kInvalidArgument);
  EXPECT_HOLDS(x, 1);
}

CASE(copy, ReadsPinnedMemoryInStreamOrder) {
  const absl::Span<int> host = t.Pinned({1});
  const Ints x = t.Zeros(1);
  const Gate gate(t, t.stream);
  MUST(t.stream.MemcpyH2D(host, x));
  host[0] = 2;
  gate.Open();
  EXPECT_HOLDS(x, 2);
}

CASE(copy, WritesPinnedMemoryInStreamOrder) {
  const absl::Span<int> host = t.Pinned({1});
  const Ints x = t.Upload({2});
  const Gate gate(t, t.stream);
  t.Affine(t.stream, x, 10, 3);
  MUST(t.stream.MemcpyD2H(x, host));
  EXPECT(t.IsHeldBack(t.stream));
  EXPECT_EQ(host[0], 1);
  gate.Open();
  MUST(t.stream.BlockHostUntilDone());
  EXPECT_EQ(host[0], 23);
}

CASE(copy, ReadsPageableMemoryInStreamOrder) {
  for (const size_t count : {size_t{1}, kMiB}) {
    Values host(count, 1);
    const Ints x = t.Zeros(count);
    const Ints slow = t.Zeros(1);
    MUST(t.stream.Launch(kOneThread, t.kernel("churn"), slow, 20000));
    MUST(t.stream.DoHostCallback([&] { host.front() = host.back() = 2; }));
    MUST(t.stream.MemcpyH2D(absl::MakeSpan(host), x));
    EXPECT_HOLDS(t.Slice(x, 0, 1), 2);
    EXPECT_HOLDS(t.Slice(x, count - 1, 1), 2);
  }
}

CASE(copy, PassesThroughPageableMemoryWithoutAWait) {
  const Ints from = t.Upload(Iota(64));
  const Ints to = t.Zeros(64);
  Values host(64);
  t.Affine(t.stream, from, 1, 100);
  MUST(t.stream.MemcpyD2H(from, absl::MakeSpan(host)));
  MUST(t.stream.MemcpyH2D(absl::MakeSpan(host), to));
  EXPECT_EQ(t.Read(to), Iota(64, 100));
}

CASE(copy, LargeUploadEndsBeforeTheNextLaunchStarts) {
  const Values host(2 * kMiB, 4);
  const Ints x = t.Zeros(host.size());
  const Ints tail = t.Slice(x, host.size() - 1, 1);
  MUST(t.stream.MemcpyH2D(absl::MakeSpan(host), x));
  t.Affine(t.stream, tail, 10, 2);
  EXPECT_HOLDS(tail, 42);
}

CASE(copy, TakesMemoryOfAnotherExecutorOfThePlatform) {
  const Ints theirs = t.Upload({1, 2}, &t.NewExecutor());
  const Ints mine = t.Zeros(2);
  MUST(t.stream.MemcpyD2D(theirs, mine));
  t.Affine(t.stream, mine, 10, 0);
  MUST(t.stream.MemcpyD2D(mine, theirs));
  EXPECT_HOLDS(theirs, 10, 20);
}

CASE(fill, OfBytesAtAnOddOffset) { ExpectFilled(t, {0xab, 1}, 3, 1001); }
CASE(fill, OfPairsOfBytes) { ExpectFilled(t, {0x1234, 2}, 6, 1002); }
CASE(fill, OfWords) { ExpectFilled(t, {0x12345678, 4}, 12, 1004); }
CASE(fill, OfAWordWhoseBytesAreEqual) {
  ExpectFilled(t, {0x77777777, 4}, 4, 44);
}
CASE(fill, OfAMegabyte) { ExpectFilled(t, {0xdeadbeef, 4}, 4, kMiB + 4); }

CASE(fill, OfOneElement) {
  for (const uint32_t size : {1, 2, 4})
    ExpectFilled(t, {0x5c, size}, size, size);
}

CASE(fill, MemZeroTakesAnySize) {
  const DeviceMemoryBase text = t.UploadBytes("abcdefg");
  MUST(t.stream.MemZero(MUST(text.ByteSlice(1, 5))));
  EXPECT_EQ(t.ReadBytes(text), std::string_view("a\0\0\0\0\0g", 7));
}

CASE(fill, KeepsItsPlaceAmongLaunches) {
  const Ints x = t.Zeros(2);
  const Gate gate(t, t.stream);
  t.Set(t.stream, x, 1);
  MUST(t.stream.Memset32(t.Slice(x, 0, 1), 4));
  t.Affine(t.stream, x, 10, 2);
  gate.Open();
  EXPECT_HOLDS(x, 42, 12);
}

CASE(fill, OfNoBytesDoesNothing) {
  const Ints x = t.Upload({1, 2});
  MUST(t.stream.Memset32(t.Slice(x, 1, 0), 9));
  MUST(t.stream.MemZero({}));
  EXPECT_HOLDS(x, 1, 2);
}

CASE(fill, AddressAndSizeMustBeMultiplesOfThePattern) {
  const Ints x = t.Upload({1, 2});
  EXPECT_ERROR(t.stream.Memset32(MUST(x.ByteSlice(0, 6)), 9), kInvalidArgument,
               "6", "4");
  EXPECT_ERROR(t.stream.Memset32(MUST(x.ByteSlice(2, 4)), 9), kInvalidArgument,
               "4");
  EXPECT_ERROR(t.stream.Fill(MUST(x.ByteSlice(1, 2)), {9, 2}), kInvalidArgument,
               "2");
  EXPECT_HOLDS(x, 1, 2);
}

CASE(fill, PatternOfAnotherSizeIsRefused) {
  const Ints x = t.Upload(Iota(6));
  for (const uint32_t size : {0, 3, 8})
    EXPECT_ERROR(t.stream.Fill(x, {1, size}), kInvalidArgument);
  EXPECT_EQ(t.Read(x), Iota(6));
}

CASE(fill, OfNullOrOfAnotherExecutorsMemoryIsRefused) {
  const Ints theirs = t.Upload({1}, &t.NewExecutor());
  EXPECT_ERROR(t.stream.MemZero(theirs), kInvalidArgument);
  EXPECT_ERROR(t.stream.MemZero(DeviceMemoryBase(nullptr, 4)),
               kInvalidArgument);
  EXPECT_HOLDS(theirs, 1);
}

constexpr uint64_t kOver4GiB = (uint64_t{1} << 32) + 4096;

// Its own executor gives the memory back at the end of the case.
DeviceMemoryBase AllocateOver4GiB(Case& t, StreamExecutor& executor) {
  t.Require(t.device.max_allocation_bytes >= kOver4GiB &&
                t.device.memory_bytes >= 3 * kOver4GiB,
            "the device has too little memory");
  return t.Uninitialized(kOver4GiB, &executor);
}

CASE(large, FillAndCopyOnTheDevicePass4GiB) {
  StreamExecutor& executor = t.NewExecutor();
  Stream& stream = t.NewStream(&executor);
  const DeviceMemoryBase from = AllocateOver4GiB(t, executor);
  const DeviceMemoryBase to = AllocateOver4GiB(t, executor);
  MUST(stream.Memset32(from, 0x01020304));
  MUST(stream.Memset32(MUST(from.ByteSlice(kOver4GiB - 4, 4)), 7));
  MUST(stream.MemcpyD2D(from, to));
  EXPECT_EQ(t.Read(MUST(to.ByteSlice(kOver4GiB - 8, 8)), &stream),
            {0x01020304, 7});
  EXPECT_EQ(t.Read(MUST(to.ByteSlice(kOver4GiB / 2, 4)), &stream),
            Values{0x01020304});
}

CASE(large, CopiesWithTheHostPass4GiB) {
  StreamExecutor& executor = t.NewExecutor();
  Stream& stream = t.NewStream(&executor);
  const DeviceMemoryBase memory = AllocateOver4GiB(t, executor);
  const auto host = std::make_unique<char[]>(kOver4GiB);
  const uint64_t places[] = {0, kOver4GiB / 2, kOver4GiB - 1};
  for (const uint64_t place : places) host[place] = 'x';
  MUST(stream.MemcpyH2D(host.get(), memory, kOver4GiB));
  for (const uint64_t place : places) {
    EXPECT_EQ(t.ReadBytes(MUST(memory.ByteSlice(place, 1)), &stream), "x");
    MUST(stream.Fill(MUST(memory.ByteSlice(place, 1)), {'y', 1}));
  }
  MUST(stream.MemcpyD2H(memory, host.get(), kOver4GiB));
  MUST(stream.BlockHostUntilDone());
  for (const uint64_t place : places) EXPECT_EQ(host[place], 'y');
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
