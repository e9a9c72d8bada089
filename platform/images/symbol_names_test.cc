#include "stream_executor/platform/images/symbol_names.h"

#include <string>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"
#include "stream_executor/platform/images/test_samples.h"

namespace stream_executor::inline v1::images {
namespace {

const std::string kNames[] = {
    "_Z5scaleIfEvPT_S0_",          // void scale<float>(float*, float)
    "_Z5scaleIdEvPT_S0_",          // void scale<double>(double*, double)
    "_Z1fPi",                      // f(int*)
    "_Z1fPKi",                     // f(const int*)
    "_ZN2ns7counterE",             // ns::counter
    "_ZN12_GLOBAL__N_16hiddenEv",  // (anonymous namespace)::hidden()
    "saxpy",
    "_Z4tileILj256EEvv",  // void tile<256u>()
};

absl::StatusOr<size_t> Find(std::string_view wanted) {
  return SymbolIndex(kNames, "kernel").Find(wanted);
}

TEST(SymbolNames, FindsBySourceOrMangledName) {
  const std::pair<const char*, size_t> cases[] = {
      {"_Z1fPi", 2},         {"scale<float>", 0},
      {"f(int*)", 2},        {"void scale< double >(double *, double)", 1},
      {"f(const int *)", 3}, {"f(int const*)", 3},
      {"ns::counter", 4},    {"::ns::counter", 4},
      {"hidden(void)", 5},   {"saxpy", 6},
      {"tile<256>", 7},      {"tile<256u>", 7},
  };
  for (const auto& [wanted, index] : cases) {
    EXPECT_EQ(Find(wanted).value_or(99), index) << wanted;
  }
}

TEST(SymbolNames, AmbiguityListsTheCandidates) {
  EXPECT_TRUE(Fails(Find("scale").status(),
                    "'scale<float>(float*, float)' or 'scale<double>("));
  EXPECT_TRUE(Fails(Find("f").status(), "'f(int*)'"));
}

TEST(SymbolNames, MissListsNearNames) {
  EXPECT_EQ(
      Find("saxyp").status(),
      absl::NotFoundError("no kernel named 'saxyp'; did you mean 'saxpy'?"));
  EXPECT_TRUE(Fails(Find("counter").status(), "did you mean 'ns::counter'?",
                    absl::StatusCode::kNotFound));
  EXPECT_EQ(SymbolIndex({}, "global").Find("x").status().message(),
            "no global named 'x'; there are none");
}

TEST(SymbolNames, PlainNameIsNotDemangledAsAType) {
  EXPECT_EQ(Demangle("f"), "f");
  EXPECT_EQ(Demangle("_Zbroken"), "_Zbroken");
}

TEST(SymbolNames, ATypeMayHaveAnyOfItsNames) {
  const std::string names[] = {
      "_Z1kIjEvv",
      "_Z1kImEvv",
      "_Z1kI6__halfEvv",
      "_Z1kIxEvv",
      "_Z1kIaEvv",
      "_Z1kIcEvv",
      "_Z1kIeEvv",
      "_Z1fIlEvv",
      "__nv_static_20__92114ed6_4_s_cu_par__Z6hiddenPi"};
  const std::pair<const char*, size_t> cases[] = {
      {"k<unsigned>", 0}, {"k<uint32_t>", 0},      {"k<int unsigned>", 0},
      {"k<size_t>", 1},   {"k<std::size_t>", 1},   {"k<long unsigned int>", 1},
      {"k<half>", 2},     {"k<long long int>", 3}, {"k<int64_t>", 3},
      {"k<int8_t>", 4},   {"k<char>", 5},          {"k<long double>", 6},
      {"f<int64_t>", 7},  {"f<signed long>", 7},   {"hidden", 8},
      {"k<int>", 99},     {"k<long>", 99}};
  for (const auto& [wanted, index] : cases)
    EXPECT_EQ(SymbolIndex(names, "kernel").Find(wanted).value_or(99), index)
        << wanted;
}

}  // namespace

}  // namespace stream_executor::inline v1::images
