// Kernel arguments: every type and way of passing one, and their checks.

#include <bit>
#include <cstring>
#include <limits>

#include "stream_executor/conformance/internal/case.h"

namespace stream_executor::inline v1::conformance {
namespace {

template <typename T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// The kernel must store exactly these bytes, and none beside them.
void ExpectStored(Case& t, const char* kernel, KernelArgsArray<2> args,
                  const std::string& bytes) {
  const std::string guard(8, '\x5a');
  const DeviceMemoryBase out =
      t.UploadBytes(std::string(bytes.size(), '\x5a') + guard);
  args.add_device_memory_argument(out);
  MUST(t.stream.Launch(kOneThread, t.kernel(kernel), args));
  EXPECT_EQ(t.ReadBytes(out), bytes + guard);
}

template <typename T>
void ExpectPassed(Case& t, const char* kernel, T typical) {
  using Limits = std::numeric_limits<T>;
  for (const T value : {typical, Limits::lowest(), Limits::max(), T{}}) {
    KernelArgsArray<2> args;
    args.add_argument(value);
    ExpectStored(t, kernel, args, BytesOf(value));
  }
}

std::vector<int64_t> ReadWide(Case& t, const DeviceMemoryBase& memory) {
  std::vector<int64_t> values(memory.size() / sizeof(int64_t));
  MUST(t.stream.MemcpyD2H(memory, absl::MakeSpan(values)));
  MUST(t.stream.BlockHostUntilDone());
  return values;
}

// As in kernels/stateless.cc.
struct Padded {
  int8_t small;
  int64_t wide;
  uint16_t list[3];
};
struct Odd {
  uint8_t bytes[3];
};
struct Large {
  int items[900];
};
struct Reference {
  uint64_t address;
  int value;
};

void RequireSignatures(Case& t) {
  t.Require(t.kernel("set").metadata().parameter_sizes.has_value(),
            "the device's images have no signatures");
}

CASE(arguments, PassesInt8) { ExpectPassed<int8_t>(t, "store_i8", -77); }
CASE(arguments, PassesUint8) { ExpectPassed<uint8_t>(t, "store_u8", 201); }
CASE(arguments, PassesInt16) { ExpectPassed<int16_t>(t, "store_i16", -12345); }
CASE(arguments, PassesUint16) { ExpectPassed<uint16_t>(t, "store_u16", 54321); }
CASE(arguments, PassesInt32) {
  ExpectPassed<int32_t>(t, "store_i32", -123456789);
}
CASE(arguments, PassesUint32) {
  ExpectPassed<uint32_t>(t, "store_u32", 0xfedcba98);
}
CASE(arguments, PassesInt64) {
  ExpectPassed<int64_t>(t, "store_i64", -0x123456789abcdef);
}
CASE(arguments, PassesUint64) {
  ExpectPassed<uint64_t>(t, "store_u64", 0xfedcba9876543210);
}
CASE(arguments, PassesFloat) { ExpectPassed<float>(t, "store_f32", -1.0f / 3); }
CASE(arguments, PassesDouble) {
  ExpectPassed<double>(t, "store_f64", -1.0 / 3);
}

CASE(arguments, KeepsTheBitsOfNanInfinityAndNegativeZero) {
  for (const uint32_t bits : {0x7fc12345U, 0xff800000U, 0x80000000U}) {
    KernelArgsArray<2> args;
    args.add_argument(std::bit_cast<float>(bits));
    ExpectStored(t, "store_f32", args, BytesOf(bits));
  }
}

CASE(arguments, PassesAnEnumAndABoolAsTheirBytes) {
  enum class Mode : uint16_t { kFast = 0x1234 };
  const Ints out = t.Zeros(2);
  MUST(t.stream.Launch(kOneThread, t.kernel("store_u16"), Mode::kFast,
                       t.Slice(out, 0, 1)));
  MUST(t.stream.Launch(kOneThread, t.kernel("store_u8"), true,
                       t.Slice(out, 1, 1)));
  EXPECT_HOLDS(out, 0x1234, 1);
}

CASE(arguments, AlignsScalarsOfMixedSizes) {
  const DeviceMemoryBase out = t.Uninitialized(48);
  MUST(t.stream.Launch(kOneThread, t.kernel("mixed_sizes"), uint8_t{200},
                       int64_t{-5000000000}, int16_t{-300}, 1024.0f, int8_t{-7},
                       out, uint32_t{4000000000}));
  EXPECT_EQ(ReadWide(t, out), {200, -5000000000, -300, 1024, -7, 4000000000});
}

CASE(arguments, PassesAStructWithPaddingByValue) {
  const DeviceMemoryBase out = t.Uninitialized(48);
  MUST(t.stream.Launch(kOneThread, t.kernel("padded_struct"), uint8_t{1},
                       Padded{-2, 3000000000000, {4, 5, 60000}}, uint8_t{7},
                       out));
  EXPECT_EQ(ReadWide(t, out), {1, -2, 3000000000000, 4, 60000, 7});
}

CASE(arguments, PacksStructsOfThreeBytes) {
  const Ints out = t.Zeros(5);
  MUST(t.stream.Launch(kOneThread, t.kernel("odd_structs"), Odd{{1, 2, 3}},
                       Odd{{4, 5, 6}}, 7, out));
  EXPECT_HOLDS(out, 1, 3, 4, 6, 7);
}

CASE(arguments, PassesAStructOf3600Bytes) {
  t.Require(t.device.max_parameter_bytes >= sizeof(Large) + 8,
            "the device takes fewer bytes of parameters");
  Large large;
  std::memcpy(large.items, Iota(900, 1).data(), sizeof(large));
  const Ints out = t.Zeros(3);
  MUST(t.stream.Launch(kOneThread, t.kernel("large_struct"), large, out));
  EXPECT_HOLDS(out, 1, 451, 900);
}

CASE(arguments, PassesNineteenInOrder) {
  const DeviceMemoryBase out = t.Uninitialized(8);
  MUST(t.stream.Launch(kOneThread, t.kernel("many_arguments"), out, 1, 2, 3, 4,
                       5, 6, 7, 8, 9, 0, 9, 8, 7, 6, 5, 4, 3, 2));
  EXPECT_EQ(ReadWide(t, out), std::vector<int64_t>{123456789098765432});
}

CASE(arguments, LaunchesAKernelThatTakesNone) {
  const Ints x = t.Upload({1});
  MUST(t.stream.Launch(kOneThread, t.kernel("nothing")));
  t.Affine(t.stream, x, 2, 1);
  MUST(t.stream.Launch(kOneThread, t.kernel("nothing"), KernelArgs()));
  EXPECT_HOLDS(x, 3);
}

CASE(arguments, PassesNullptrAsANullPointer) {
  const Ints in = t.Upload({11});
  const Ints out = t.Zeros(1);
  MUST(t.stream.Launch(kOneThread, t.kernel("read_or_default"), in, 22, out));
  EXPECT_HOLDS(out, 11);
  MUST(t.stream.Launch(kOneThread, t.kernel("read_or_default"), nullptr, 22,
                       out));
  EXPECT_HOLDS(out, 22);
}

CASE(arguments, PassesEmptyMemoryAsANullPointer) {
  const Ints out = t.Zeros(1);
  MUST(t.stream.Launch(kOneThread, t.kernel("read_or_default"),
                       MUST(t.executor.Allocate(0)), 33, out));
  EXPECT_HOLDS(out, 33);
}

CASE(arguments, PassesASliceAsItsOwnAddress) {
  const Ints x = t.Upload(Iota(6));
  t.Set(t.stream, t.Slice(x, 1, 3), 9);
  EXPECT_HOLDS(x, 0, 9, 9, 9, 4, 5);
}

CASE(arguments, PassesASliceOfASlice) {
  const Ints x = t.Upload(Iota(6));
  t.Set(t.stream, t.Slice(t.Slice(x, 1, 5), 2, 2), 9);
  EXPECT_HOLDS(x, 0, 1, 2, 9, 9, 5);
}

CASE(arguments, PassesASliceAtAnOddByte) {
  const DeviceMemoryBase text = t.UploadBytes("aaaaaaaaa");
  MUST(t.stream.Launch(ThreadDim(1), BlockDim(5), t.kernel("increment_bytes"),
                       MUST(text.ByteSlice(3, 5))));
  EXPECT_EQ(t.ReadBytes(text), "aaabbbbba");
}

CASE(arguments, PassesSeveralSlicesOfOneAllocation) {
  const Ints x = t.Upload({1, 2, 30, 40, 0, 0, 7});
  const Ints out = t.Slice(x, 4, 2);
  MUST(t.stream.Launch(Over(out), t.kernel("add"), t.Slice(x, 0, 2),
                       t.Slice(x, 2, 2), out));
  EXPECT_HOLDS(x, 1, 2, 30, 40, 31, 42, 7);
}

CASE(arguments, PassesOneBufferSeveralTimes) {
  const Ints x = t.Upload({1, 2, 3});
  MUST(t.stream.Launch(Over(x), t.kernel("add"), x, x, x));
  EXPECT_HOLDS(x, 2, 4, 6);
}

CASE(arguments, PassesReadOnlyMemory) {
  const DeviceMemory<const int> in = t.Upload({4, 5});
  const Ints out = t.Zeros(2);
  MUST(t.stream.Launch(Over(out), t.kernel("add"), in, in, out));
  EXPECT_HOLDS(out, 8, 10);
  EXPECT_HOLDS(in, 4, 5);
}

CASE(arguments, FollowsAnAddressInAStruct) {
  t.Require(t.can.indirect_addressing, "the device has no indirect addressing");
  const Ints x = t.Zeros(3);
  MUST(t.stream.Launch(kOneThread, t.kernel("store_through_struct"),
                       Reference{x.address() + sizeof(int), 8}));
  EXPECT_HOLDS(x, 0, 8, 0);
}

CASE(arguments, FollowsAnAddressInMemory) {
  t.Require(t.can.indirect_addressing, "the device has no indirect addressing");
  const Ints x = t.Zeros(3);
  const DeviceMemoryBase address =
      t.UploadBytes(BytesOf(uint64_t{t.Slice(x, 2, 1).address()}));
  MUST(t.stream.Launch(kOneThread, t.kernel("store_through_memory"), address,
                       6));
  EXPECT_HOLDS(x, 0, 0, 6);
}

CASE(arguments, AreCopiedAtTheCall) {
  const Ints first = t.Zeros(1);
  const Ints second = t.Zeros(1);
  const Gate gate(t, t.stream);
  Ints target = first;
  int value = 1;
  MUST(t.stream.Launch(kOneThread, t.kernel("set"), target, value));
  target = second;
  value = 2;
  MUST(t.stream.Launch(kOneThread, t.kernel("set"), target, value));
  value = 3;
  gate.Open();
  EXPECT_HOLDS(first, 1);
  EXPECT_HOLDS(second, value - 1);
}

CASE(arguments, ArrayIsReusableWhileItsLaunchWaits) {
  const Ints x = t.Upload({1});
  const Gate gate(t, t.stream);
  KernelArgsArray<3> args;
  for (const int digit : {2, 3, 4}) {
    args.clear();
    args.add_device_memory_argument(x);
    args.add_argument(10);
    args.add_argument(digit);
    MUST(t.stream.Launch(kOneThread, t.kernel("affine"), args));
  }
  gate.Open();
  EXPECT_HOLDS(x, 1234);
}

CASE(arguments, ArrayGrowsPastItsCapacity) {
  const DeviceMemoryBase out = t.Uninitialized(8);
  KernelArgsArray<1> args;
  args.add_device_memory_argument(out);
  for (int i = 0; i < 18; ++i) args.add_argument(1 + i % 3);
  EXPECT_EQ(args.number_of_arguments(), 19);
  MUST(t.stream.Launch(kOneThread, t.kernel("many_arguments"), args));
  EXPECT_EQ(ReadWide(t, out), std::vector<int64_t>{123123123123123123});
}

CASE(arguments, ArrayTakesAStructAsRawBytes) {
  const Ints out = t.Zeros(5);
  KernelArgsArray<4> args;
  args.add_bytes_argument("abc", 3);
  args.add_bytes_argument("xyz", 3);
  args.add_argument(-1);
  args.add_device_memory_argument(out);
  MUST(t.stream.Launch(kOneThread, t.kernel("odd_structs"), args));
  EXPECT_HOLDS(out, 'a', 'c', 'x', 'z', -1);
}

CASE(arguments, CopyOfAnArrayOutlivesTheOriginal) {
  const Ints x = t.Upload({3});
  KernelArgsArray<3> copy;
  {
    KernelArgsArray<3> original = PackKernelArgs(x, 5, 2);
    copy = original;
    original = PackKernelArgs(x, 0, 0);
  }
  MUST(t.stream.Launch(kOneThread, t.kernel("affine"), copy));
  EXPECT_HOLDS(x, 17);
}

CASE(arguments, TypedKernelConvertsThem) {
  using Store = TypedKernel<int64_t, DeviceMemoryBase>;
  const Store store = MUST(Store::Create(
      t.executor.GetKernel(t.Load(Module::kStateless), "store_i64")));
  const Ints out = t.Zeros(2);
  MUST(t.stream.Launch(ThreadDim(1), BlockDim(1), store, -2, out));
  EXPECT_HOLDS(out, -2, -1);
  EXPECT_EQ(store->name(), "store_i64");
}

CASE(arguments, TypedKernelRefusesAnotherSignature) {
  RequireSignatures(t);
  const ModuleHandle module = t.Load(Module::kStateless);
  using TooFew = TypedKernel<Ints>;
  using TooWide = TypedKernel<Ints, int64_t>;
  EXPECT_ERROR(TooFew::Create(t.executor.GetKernel(module, "set")),
               kInvalidArgument, "set");
  EXPECT_ERROR(TooWide::Create(t.executor.GetKernel(module, "set")),
               kInvalidArgument, "set");
  EXPECT_ERROR(TooFew::Create(t.executor.GetKernel(module, "absent")),
               kNotFound, "absent");
  EXPECT_EQ(t.references(), 1);
}

CASE(arguments, TooFewAreAnErrorThatGivesBothCounts) {
  RequireSignatures(t);
  const Ints x = t.Upload({1});
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("affine"), x, 2),
               kInvalidArgument, "affine", "3", "2");
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("affine")),
               kInvalidArgument, "affine");
  EXPECT_HOLDS(x, 1);
}

CASE(arguments, TooManyAreAnError) {
  RequireSignatures(t);
  const Ints x = t.Upload({1});
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("set"), x, 5, 6),
               kInvalidArgument, "set", "2", "3");
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("nothing"), x),
               kInvalidArgument, "nothing");
  EXPECT_HOLDS(x, 1);
}

CASE(arguments, WrongScalarSizeIsAnErrorThatGivesBothSizes) {
  RequireSignatures(t);
  const Ints x = t.Upload({1});
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("set"), x, int64_t{5}),
               kInvalidArgument, "set", "4", "8");
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("set"), x, int16_t{5}),
               kInvalidArgument, "set", "4", "2");
  EXPECT_HOLDS(x, 1);
}

CASE(arguments, SwappedScalarAndBufferAreAnError) {
  RequireSignatures(t);
  const Ints x = t.Upload({1});
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("set"), 5, x),
               kInvalidArgument, "set");
  EXPECT_HOLDS(x, 1);
}

CASE(arguments, WrongStructSizeIsAnError) {
  RequireSignatures(t);
  const Ints out = t.Zeros(5);
  EXPECT_ERROR(t.stream.Launch(kOneThread, t.kernel("odd_structs"),
                               Odd{{1, 2, 3}}, 0, 7, out),
               kInvalidArgument, "odd_structs", "3", "4");
  EXPECT_HOLDS(out, 0, 0, 0, 0, 0);
}

CASE(arguments, AreCheckedEvenForAnEmptyGrid) {
  RequireSignatures(t);
  EXPECT_ERROR(
      t.stream.Launch(ThreadDim(1), BlockDim(0), t.kernel("set"), t.Zeros(1)),
      kInvalidArgument, "set");
}

CASE(arguments, SignatureComesFromTheImage) {
  RequireSignatures(t);
  const auto sizes = [&](const char* name) {
    const std::vector<uint32_t> wide =
        t.kernel(name).metadata().parameter_sizes.value_or(
            std::vector<uint32_t>{0});
    return Values(wide.begin(), wide.end());
  };
  EXPECT_EQ(sizes("saxpy"), Values{4, 8, 8, 4});
  EXPECT_EQ(sizes("mixed_sizes"), Values{1, 8, 2, 4, 1, 8, 4});
  EXPECT_EQ(sizes("padded_struct"), Values{1, 24, 1, 8});
  EXPECT_EQ(sizes("nothing"), Values{});
  // Dynamic shared memory is no argument of the caller's.
  EXPECT_EQ(sizes("reverse"), Values{8, 4});
}

}  // namespace
}  // namespace stream_executor::inline v1::conformance
