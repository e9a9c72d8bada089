#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <limits>

#include "gtest/gtest.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/runtime/plans/internal/difference.h"
#include "stream_executor/runtime/plans/internal/npy.h"
#include "stream_executor/tests/support/assertions.h"

namespace stream_executor::inline v1::plans {
namespace {

// NumPy wrote these.
std::string SamplePath(const std::string& name) {
  return "runtime/plans/testdata/" + name + ".npy";
}

std::string SampleFile(const std::string& name) {
  return internal::ReadFile(SamplePath(name), 4096).value();
}

void ExpectSample(const std::string& name, const std::string& type,
                  const std::string& bytes) {
  const absl::StatusOr<Array> array = ReadNpy(SamplePath(name));
  ASSERT_TRUE(array.ok()) << array.status();
  EXPECT_EQ(array->type.ToString(), type) << name;
  EXPECT_EQ(array->bytes, bytes) << name;
}

std::string WithHeader(const std::string& header,
                       const std::string& data = "") {
  return std::string("\x93NUMPY\x01\x00", 8) +
         BytesOf<uint16_t>({static_cast<uint16_t>(header.size())}) + header +
         data;
}

TEST(Npy, EveryVersionByteOrderAndLayoutGivesTheSameArray) {
  std::vector<float> count(24);
  for (size_t i = 0; i < count.size(); ++i) count[i] = i;
  for (const char* name :
       {"float32", "version2", "version3", "big_endian", "fortran"})
    ExpectSample(name, "float32[2, 3, 4]", BytesOf(count));
}

TEST(Npy, ReadsUnusualShapesAndTypes) {
  ExpectSample("zero_d", "int64[]", BytesOf<int64_t>({-7}));
  ExpectSample("empty", "float64[3, 0]", "");
  ExpectSample("bool", "bool[3]", BytesOf<char>({1, 0, 1}));
  ExpectSample("float16", "float16[3]",
               BytesOf<uint16_t>({0x3C00, 0xC100, 0x7C00}));
  ExpectSample("bfloat16", "bfloat16[2]", BytesOf<uint16_t>({0x3F80, 0xC020}));
  ExpectSample("complex", "complex64[2, 2]",
               BytesOf<float>({1, 2, 3, 4, 5, 6, 7, 8}));
}

TEST(Npy, ReadsHeadersOfOtherWriters) {
  const absl::StatusOr<Array> array = ParseNpy(WithHeader(
      R"({"shape":(2L,1L),"fortran_order":True,"descr":"=u1"})", "abMORE"));
  ASSERT_TRUE(array.ok()) << array.status();
  EXPECT_EQ(array->type.ToString(), "uint8[2, 1]");
  EXPECT_EQ(array->bytes, "ab");
}

TEST(Npy, WritesWhatNumPyWrites) {
  for (const char* name :
       {"float32", "zero_d", "empty", "bool", "float16", "bfloat16"}) {
    const Array array = ReadNpy(SamplePath(name)).value();
    EXPECT_EQ(NpyHeader(array.type) + array.bytes, SampleFile(name)) << name;
  }
}

TEST(DTypes, AnEightBitFloatIsRefusedWithTheWayOut) {
  EXPECT_TRUE(FailsWith(FindDType("float8_e4m3fn"),
                        "no 8-bit floats; declare the buffer as uint8"));
}

TEST(Npy, RefusesOtherArraysByName) {
  EXPECT_TRUE(FailsWith(ReadNpy(SamplePath("object")), "Python objects"));
  EXPECT_TRUE(FailsWith(ReadNpy(SamplePath("string")), "strings"));
  EXPECT_TRUE(FailsWith(ReadNpy(SamplePath("structured")), "structured array"));
  EXPECT_TRUE(FailsWith(ParseNpy("PK\x03\x04"), ".npz"));
  EXPECT_TRUE(FailsWith(ParseNpy("\x93NUMPY\x04\x01"), "version 4"));
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string file = SampleFile("version2");
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_FALSE(ParseNpy(file.substr(0, size)).ok()) << size;
}

TEST(Npy, RefusesSizesThatOverflowOrAreNotThere) {
  const auto parse = [](const std::string& shape) {
    return ParseNpy(WithHeader(
        "{'descr': '<f4', 'fortran_order': True, 'shape': " + shape + "}"));
  };
  EXPECT_TRUE(FailsWith(parse("(4294967296, 4294967296)"), "overflows"));
  EXPECT_TRUE(FailsWith(parse("(99999999999999999999,)"), "a length"));
  EXPECT_TRUE(FailsWith(parse("(-1,)"), "a length"));
  EXPECT_TRUE(FailsWith(parse("(1000000000000,)"), "cut short"));
  const std::string ones = Repeated("1,", kMaxDimensions);
  EXPECT_TRUE(FailsWith(parse("(" + ones + ")"), "cut short"));
  EXPECT_TRUE(FailsWith(parse("(" + ones + "1)"), "at most 64 dimensions"));
}

// The signal for too large a file stands for any that ends the process.
TEST(Npy, AWriterThatIsKilledLeavesNoPartOfTheFile) {
  const std::string folder = testing::TempDir() + "killed";
  ASSERT_TRUE(std::filesystem::create_directory(folder));
  const auto write = [&] {
    const rlimit none = {0, 0};
    const rlimit small = {1000, 1000};
    setrlimit(RLIMIT_CORE, &none);
    setrlimit(RLIMIT_FSIZE, &small);
    std::signal(SIGXFSZ, SIG_DFL);
    WriteNpy(folder + "/b.npy", {{kUint8, {5000}}, std::string(5000, 'b')})
        .IgnoreError();
  };
  EXPECT_EXIT(write(), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_FALSE(std::filesystem::exists(folder + "/b.npy"));
  std::filesystem::remove_all(folder);
}

template <typename T>
Difference Diff(std::string_view dtype, const std::vector<T>& values,
                const std::vector<T>& references, Tolerance tolerance = {}) {
  return Compare(FindDType(dtype).value(), BytesOf(values), BytesOf(references),
                 tolerance);
}

TEST(Difference, ToleranceScalesWithTheReference) {
  const Difference difference =
      Diff<float>("float32", {110, 1.5, 8, 90}, {100, 1, 4, 100},
                  {.rtol = 0.1, .atol = 0.25});
  EXPECT_EQ(difference.compared, 4);
  EXPECT_EQ(difference.differing, 2);
  EXPECT_EQ(difference.max_abs_error, 10);
  EXPECT_EQ(difference.first.value().index, 1);
  EXPECT_EQ(difference.first->value, "1.5");
  EXPECT_EQ(difference.first->reference, "1");
  EXPECT_EQ(difference.first->ulps, 1 << 22);
}

TEST(Difference, NansAndInfinitiesMatchOnlyTheirLike) {
  EXPECT_EQ(Diff<float>("float32", {NAN, INFINITY, -0.0F}, {-NAN, INFINITY, 0})
                .differing,
            0);
  const Difference difference = Diff<float>("float32", {NAN, 1, INFINITY, 1},
                                            {1, NAN, -INFINITY, INFINITY});
  EXPECT_EQ(difference.differing, 4);
  EXPECT_EQ(difference.max_abs_error, INFINITY);
  EXPECT_EQ(difference.first.value().value, "nan");
  EXPECT_EQ(difference.first->ulps, std::nullopt);
}

TEST(Difference, UlpsAreThoseOfTheTypeAndCrossZero) {
  const Mismatch half =
      Diff<uint16_t>("float16", {0x3C01}, {0x3C00}).first.value();
  EXPECT_EQ(half.value, "1.0009766");
  EXPECT_EQ(half.ulps, 1);
  const Mismatch brain =
      Diff<uint16_t>("bfloat16", {0xC020}, {0xC023}).first.value();
  EXPECT_EQ(brain.value, "-2.5");
  EXPECT_EQ(brain.ulps, 3);
  EXPECT_EQ(
      Diff<uint16_t>("float16", {0x8002}, {0x0001}, {0, 0}).first.value().ulps,
      3);
  EXPECT_EQ(
      Diff<uint16_t>("float16", {0x7C00}, {0x7BFF}).first.value().reference,
      "65504");
  EXPECT_EQ(Diff<double>("float64", {std::nextafter(1.0, 2)}, {1}, {0, 0})
                .first.value()
                .ulps,
            1);
}

TEST(Difference, IntegersMustBeEqualHoweverLarge) {
  const Difference wide =
      Diff<int64_t>("int64", {INT64_MIN}, {INT64_MIN + 1}, {1, 1});
  EXPECT_EQ(wide.first.value().value, "-9223372036854775808");
  EXPECT_EQ(wide.max_abs_error, 1);
  const Difference narrow = Diff<int8_t>("int8", {-3}, {4});
  EXPECT_EQ(narrow.first.value().value, "-3");
  EXPECT_EQ(narrow.max_abs_error, 7);
}

TEST(Difference, AComplexElementCountsOnce) {
  const Difference difference =
      Diff<float>("complex64", {1, 2, 3, -4}, {1, 2, 5, 6});
  EXPECT_EQ(difference.differing, 1);
  EXPECT_EQ(difference.first.value().index, 1);
  EXPECT_EQ(difference.first->value, "3-4j");
}

}  // namespace
}  // namespace stream_executor::inline v1::plans
