#include "stream_executor/runtime/plans/internal/reader.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "stream_executor/runtime/plans/internal/json.h"
#include "stream_executor/runtime/plans/internal/numbers.h"
#include "stream_executor/tests/support/assertions.h"

namespace stream_executor::inline v1::plans {
namespace {

// Every image exists, and an array's file is named for one of NumPy's samples.
absl::StatusOr<Plan> Parse(std::string_view text, bool plugin_formats = false) {
  return ParsePlan(
      text, "runtime/plans/testdata/p.json",
      {.plugin_formats = plugin_formats,
       .check_image = [](const auto&) { return absl::OkStatus(); }});
}

absl::StatusOr<Plan> WithSteps(std::string_view steps) {
  return Parse(
      absl::StrCat(R"({"version": 1, "modules": {"m": {"ptx": "k.ptx"}},
      "buffers": {"x": {"bytes": 64}, "c": {"module": "m", "symbol": "c", "constant": true}},
      "scalars": {"n": {"i32": 5}, "f": {"f32": 1}},
      "steps": [)",
                   steps, "]}"));
}

absl::StatusOr<Plan> WithArguments(std::string_view arguments) {
  return WithSteps(absl::StrCat(
      R"({"module": "m", "kernel": "k", "grid": [1], "block": [1], "args": [)",
      arguments, "]}"));
}

absl::StatusOr<Plan> WithBuffer(std::string_view buffer) {
  return Parse(absl::StrCat(R"({"version": 1, "steps": [], "buffers": {"b": )",
                            buffer, "}}"));
}

TEST(Arguments, ATensorMapListsItsOutermostDimensionFirst) {
  const absl::StatusOr<Plan> plan = WithArguments(
      R"({"tensor_map": {"write": "x"}, "dtype": "float16", "shape": [2, 16], "box": [1, 8], "swizzle": 64})");
  ASSERT_TRUE(plan.ok()) << plan.status();
  const auto& [tensor, layout] =
      *std::get<std::shared_ptr<const TensorMapArgument>>(
          std::get<Plan::Launch>(plan->steps[0].action).arguments[0]);
  EXPECT_EQ(tensor.access, MemoryAccess::kWrite);
  EXPECT_EQ(layout.type, TensorType::kFloat16);
  EXPECT_EQ(layout.shape[0], 16);
  EXPECT_EQ(layout.box[0], 8);
  EXPECT_EQ(layout.swizzle, TensorSwizzle::k64Bytes);
}

TEST(Arguments, WrongTensorMapsAndDivisorsAreRefused) {
  const std::string map =
      R"({"tensor_map": {"read": "x"}, "dtype": "uint8", "shape": [16], )";
  const std::pair<std::string, std::string> cases[] = {
      {map + R"("box": [16], "swizzle": 16})",
       "expected one of 0, 32, 64, 128"},
      {map + R"("box": [4294967312]})", "the size is too large"},
      {R"({"multiple_of": 0, "argument": {"read": "x"}})", "a power of two"},
      {R"({"multiple_of": 16})", "'argument'"},
  };
  for (const auto& [text, message] : cases) {
    const absl::Status status = WithArguments(text).status();
    EXPECT_NE(status.message().find(message), std::string::npos) << status;
  }
}

TEST(Json, ErrorsGiveTheLineAndColumn) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "p:1:1: broken JSON at the end of the file"},
      {"{\n  \"a\": 1\n  \"b\": 2}",
       R"(p:3:3: broken JSON at '\"': Missing a comma or '}')"},
      {"{'a': 1}", "Missing a name"},
      {"[1,,2]", "p:1:4"},
      {"[,]", "p:1:2"},
      {"[True]", "p:1:2: broken JSON at 'True'"},
      {"[010]", "p:1:3"},
      {"[1] 2", "p:1:5"},
      {std::string("[1]\n\n\0", 6), "p:3:1"},
      {"[\"a\n\"]", "p:1:4"},
      {R"(["C:\data"])", "Write a backslash as"},
      {R"(["\ud800"])", "surrogate pair"},
      {R"(["\u12)", "Incorrect hex digit"},
      {"[] /*/", "at the end of the file"},
      {std::string("\xFF\xFE[\0\0\xD8]\0", 8), "half of a character"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_TRUE(FailsWith(JsonDocument::Parse(text, "p"), message));
}

TEST(Json, ARepeatedKeyIsNamedWithItsPlaceHoweverItIsSpelt) {
  EXPECT_TRUE(FailsWith(
      JsonDocument::Parse(
          "{\"a\": [0, {\"b\": 1, \"c\": [],\n\"\\u0062\": 2}]}", "p"),
      "p:2: a[1].b: the key 'b' is repeated"));
}

TEST(Json, StringsKeepWhatLooksLikeSyntax) {
  const JsonDocument document =
      JsonDocument::Parse(R"("a//b/*,]\"\\\n\u00e9\ud83d\ude00")", "p").value();
  EXPECT_EQ(document.root().AsString().value(), "a//b/*,]\"\\\né😀");
}

TEST(Json, Utf16GivesTheSameCharactersInEitherOrderWithOrWithoutAMark) {
  const std::u16string marked = u"\uFEFF\"é😀\"";
  for (const std::u16string& text : {marked, marked.substr(1)}) {
    std::string little;
    std::string big;
    for (const char16_t unit : text) {
      little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
      big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
    }
    for (const std::string& bytes : {little, big})
      EXPECT_EQ(
          JsonDocument::Parse(bytes, "p").value().root().AsString().value(),
          "é😀");
  }
}

TEST(Json, PlacesHoldWithCrlfAndComments) {
  EXPECT_TRUE(FailsWith(
      JsonDocument::Parse(
          "\xEF\xBB\xBF{ // a\r\n\"a\": 1, /*\r\n*/\r\n\"a\": 2,\r\n}", "p"),
      "p:4: a: the key 'a' is repeated"));
}

TEST(Json, TakesOldLineEndsAndBytesThatArentUtf8) {
  const JsonDocument document =
      JsonDocument::Parse("// \xE9\r\f\"caf\xE9\" // end", "p").value();
  EXPECT_EQ(document.root().AsString().value(), "caf\xE9");
  EXPECT_EQ(document.root().Error("here").message(), "p:2: here");
}

TEST(Json, DepthIsLimited) {
  const auto nested = [](size_t depth) {
    return JsonDocument::Parse(Repeated("[", depth) + Repeated("]", depth),
                               "p");
  };
  EXPECT_TRUE(nested(kMaxJsonDepth).ok());
  EXPECT_TRUE(FailsWith(nested(kMaxJsonDepth + 1), "limit of 256 levels"));
}

TEST(Numbers, IntegersAreExactInEveryNotation) {
  const std::pair<const char*, uint64_t> cases[] = {
      {"1e3", 1000},
      {"128.0", 128},
      {"1.28E+2", 128},
      {"12800e-2", 128},
      {"-0", 0},
      {"0.001e3", 1},
      {"0e99999999999", 0},
      {"9007199254740993.0", 9007199254740993}};
  for (const auto& [text, value] : cases)
    EXPECT_EQ(ParseSize(text).value_or(7), value) << text;
  for (const char* text :
       {"1.5", "1e-1", "1.0000000000000000000001", "-1", "1e19",
        "1e99999999999", "9223372036854775808", "NaN", "", "0x10"})
    EXPECT_FALSE(ParseSize(text).ok()) << text;
}

TEST(Numbers, AValueMustFitItsType) {
  EXPECT_EQ(ParseScalarValue("i8", "-128").value(), ScalarValue(int8_t{-128}));
  EXPECT_TRUE(FailsWith(ParseScalarValue("i8", "128"), "from -128 to 127"));
  EXPECT_TRUE(FailsWith(ParseScalarValue("u32", "-1"), "from 0 to 4294967295"));
  EXPECT_EQ(ParseScalarValue("i64", "-9223372036854775808").value(),
            ScalarValue(INT64_MIN));
  EXPECT_EQ(ParseScalarValue("u64", "18446744073709551615").value(),
            ScalarValue(UINT64_MAX));
  EXPECT_FALSE(ParseScalarValue("u64", "18446744073709551616").ok());
  EXPECT_FALSE(ParseScalarValue("f32", "1e39").ok());
  EXPECT_FALSE(ParseScalarValue("hex", "abc").ok());
  EXPECT_FALSE(ParseScalarValue("hex", "é").ok());
  // By way of a double it would round down to 1.
  EXPECT_EQ(ParseScalarValue("f32", "1.00000005960464477539062501").value(),
            ScalarValue(std::nextafter(1.0F, 2.0F)));
}

TEST(Plan, ReadsEveryKindOfArgument) {
  const Plan plan = WithArguments(R"(
      {"write": "x", "offset": 8}, {"read": "x", "offset": {"scalar": "n"}, "bytes": 4}, null,
      {"u16": 3}, {"f64": -Infinity}, {"f32": "inf"}, {"hex": "01ff 00"}, {"scalar": "f"})")
                        .value();
  const auto& arguments =
      std::get<Plan::Launch>(plan.steps.at(0).action).arguments;
  ASSERT_EQ(arguments.size(), 8);
  const BufferAllocation x(0, 64);
  EXPECT_EQ(std::get<BufferUse>(arguments[0]).slice,
            BufferAllocation::Slice(x, 8, 56));
  EXPECT_EQ(std::get<BufferUse>(arguments[0]).access, MemoryAccess::kWrite);
  EXPECT_EQ(std::get<BufferUse>(arguments[1]).slice,
            BufferAllocation::Slice(x).At(Scalar{0}, 4));
  EXPECT_EQ(std::get<BufferUse>(arguments[1]).access, MemoryAccess::kRead);
  EXPECT_TRUE(std::holds_alternative<std::nullptr_t>(arguments[2]));
  EXPECT_EQ(std::get<ScalarValue>(arguments[3]), ScalarValue(uint16_t{3}));
  EXPECT_EQ(std::get<ScalarValue>(arguments[4]), ScalarValue(-HUGE_VAL));
  EXPECT_EQ(std::get<ScalarValue>(arguments[5]), ScalarValue(HUGE_VALF));
  EXPECT_EQ(std::get<ScalarValue>(arguments[6]),
            ScalarValue::FromBytes("\x01\xff", 3));
  EXPECT_EQ(std::get<Scalar>(arguments[7]), Scalar{1});
}

TEST(Plan, ReadsEveryDimension) {
  const Plan plan =
      WithSteps(
          R"({"module": "m", "kernel": "k", "grid": [2, {"scalar": "n"}, 4],
      "block": 32, "cluster": [2], "cooperative": true, "shared_bytes": 1e3})")
          .value();
  const auto& launch = std::get<Plan::Launch>(plan.steps.at(0).action);
  EXPECT_EQ(launch.dims, (LaunchDimensions{ThreadDim(32), BlockDim(2, 1, 4),
                                           1000, ClusterDim(2), true}));
  EXPECT_EQ(launch.scalar_dims.blocks_y, Scalar{0});
  EXPECT_EQ(launch.scalar_dims.blocks_x, std::nullopt);
}

TEST(Plan, PathsAndIncludeFoldersStartAtThePlan) {
  const Plan plan = Parse(R"({"version": 1, "steps": [], "modules": {"m": {
      "cubin": ["a", "/b"], "options": ["-DN=1", "-Iinc", "-I", "more"]}}})")
                        .value();
  const MultiModuleLoaderSpec& spec = plan.modules.at(0).spec;
  EXPECT_EQ(spec.images().at(0).path, "runtime/plans/testdata/a");
  EXPECT_EQ(spec.images().at(1).path, "/b");
  EXPECT_EQ(spec.compiler_options(),
            (std::vector<std::string>{"-DN=1", "-Iruntime/plans/testdata/inc",
                                      "-Iruntime/plans/testdata/more"}));
}

TEST(Plan, AnUnknownFormatNeedsAPlugin) {
  const std::string text =
      R"({"version": 1, "steps": [], "modules": {"m": {"cubn": "k"}}})";
  EXPECT_TRUE(FailsWith(Parse(text), "modules.m: unknown key 'cubn'"));
  EXPECT_EQ(Parse(text, /*plugin_formats=*/true)
                .value()
                .modules[0]
                .spec.images()[0]
                .format,
            "cubn");
}

TEST(Plan, BadArgumentsAreNamedWithTheirPlace) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"raed": "x"})",
       "p.json:4: steps[0].args[1]: unknown key 'raed'; did you mean 'read'?"},
      {R"({"read": "xx"})",
       "args[1].read: the plan has no buffer named 'xx'; did you mean 'x'?"},
      {R"({"read": "x", "write": "x"})", "args[1]: a slice needs either"},
      {R"({"read": "x", "offset": 60, "bytes": 8})",
       "args[1]: the slice of 8 bytes at offset 60 is out of range"},
      {R"({"read": "x", "offset": 65})", "buffer 'x' has 64 bytes"},
      {R"({"read": "x", "offset": 9223372036854775807, "bytes": 9223372036854775807})",
       "out of range"},
      {R"({"read": "x", "bytes": 18446744073709551615})",
       "args[1].bytes: expected an integer from 0"},
      {R"({"read": "x", "offset": {"scalar": "f"}})", "scalar 'f' is f32"},
      {R"({"write": "c"})", "declared constant"},
      {R"({"i32": 1.5})", "args[1].i32: expected an integer, but found '1.5'"},
      {R"({"i32": 1, "f32": 1})", "expected one type"},
      {R"({"scalar": "m"})", "no scalar named 'm'"},
      {"5", "args[1]: an argument is"},
  };
  for (const auto& [argument, message] : cases)
    EXPECT_TRUE(
        FailsWith(WithArguments(absl::StrCat("null, ", argument)), message));
}

TEST(Plan, BadStepsAreNamedWithTheirPlace) {
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "steps[0]: a step needs"},
      {R"({"fil": {}})", "did you mean 'fill'?"},
      {R"({"fill": {"read": "x"}, "value": {"u8": 0}})",
       "steps[0].fill: the step writes"},
      {R"({"copy": {"read": "x"}})", "steps[0]: the key 'to' is missing"},
      {R"({"module": "m", "kernel": "k", "grid": [1, 1, 1, 1]})",
       "grid: expected 1 to 3 sizes"},
      {R"({"module": "m", "kernel": "k", "grid": [1], "block": [1, 2.5]})",
       "steps[0].block[1]: expected an integer, but found '2.5'"},
      {R"({"module": "m", "kernel": "k\u0000x"})", "kernel: it has a NUL"},
      {R"({"while": {"read": "x"}, "steps": [], "else": []})",
       "unknown key 'else'"},
      {R"({"if": {"read": "x"}, "steps": [], "else": [3]})",
       "steps[0].else[0]: expected an object"},
  };
  for (const auto& [step, message] : cases)
    EXPECT_TRUE(FailsWith(WithSteps(step), message));
  EXPECT_TRUE(
      FailsWith(Parse(R"({"version": 2, "new": 1})"), "the plan is version 2"));
  EXPECT_TRUE(FailsWith(Parse(R"({"steps": []})"), "'version' is missing"));
}

TEST(Plan, ABufferTakesItsTypeFromWhateverIsGiven) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"file": "fortran.npy"})", "float32[2, 3, 4]"},
      {R"({"expect": "zero_d.npy", "bytes": 8})", "int64[]"},
      {R"({"dtype": "int16", "bytes": 8})", "int16[4]"},
  };
  for (const auto& [buffer, type] : cases)
    EXPECT_EQ(WithBuffer(buffer).value().buffers[0].type.value().ToString(),
              type);
}

TEST(Plan, WhatIsSaidOfABufferMustAgree) {
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "buffers.b: it has no size"},
      {R"({"shape": [2]})", "'dtype' is missing"},
      {R"({"dtype": "flaot32"})", "did you mean 'float32'"},
      {R"({"dtype": "int32", "bytes": 6})", "'bytes' is 6"},
      {R"({"dtype": "int32", "shape": [4294967296, 4294967296]})", "overflows"},
      {R"({"dtype": "int32", "shape": [2, 1e-1]})",
       "buffers.b.shape[1]: expected an integer"},
      {R"({"shape": [4, 3, 2], "expect": "float32.npy"})",
       "but the buffer is float32[4, 3, 2]"},
      {R"({"file": "bool.npy", "expect": "float16.npy"})", "buffers.b.expect"},
      {R"({"file": "absent.npy"})",
       "buffers.b.file: can't read 'runtime/plans/testdata/absent.npy'"},
      {R"({"file": "."})", "it is a folder"},
      {R"({"bytes": 1, "rtol": -1})", "not negative"},
      {R"({"symbol": "s"})", "'module' is missing"},
  };
  for (const auto& [buffer, message] : cases)
    EXPECT_TRUE(FailsWith(WithBuffer(buffer), message));
}

TEST(Plan, ArgumentsAreLimited) {
  EXPECT_TRUE(WithArguments(Repeated("null,", kMaxArguments)).ok());
  EXPECT_TRUE(FailsWith(WithArguments(Repeated("null,", kMaxArguments + 1)),
                        "limit of 32768"));
}

TEST(Plan, AScalarKeepsItsTypeWhenSet) {
  Plan plan = WithSteps("").value();
  ASSERT_TRUE(plan.SetScalar("n=7e1").ok());
  EXPECT_EQ(plan.scalars[0].value, ScalarValue(int32_t{70}));
  EXPECT_TRUE(Has(plan.SetScalar("n=0.5").message(), "expected an integer"));
  EXPECT_TRUE(Has(plan.SetScalar("nn=1").message(), "did you mean 'n'"));
  EXPECT_TRUE(Has(plan.SetScalar("n").message(), "NAME=VALUE"));
}

TEST(Plan, CompilersPlansBecomeExecutables) {
  const std::pair<std::string, size_t> cases[] = {{"triton_matmul", 1},
                                                  {"triton_softmax", 1},
                                                  {"xla_ensemble", 257},
                                                  {"xla_heat", 258},
                                                  {"xla_norm_softmax", 3}};
  for (const auto& [name, steps] : cases) {
    const absl::StatusOr<Plan> plan = ReadPlan("tests/plans/" + name);
    ASSERT_TRUE(plan.ok()) << plan.status();
    EXPECT_EQ(MakeExecutable(*plan).value()->thunks().size(), steps) << name;
  }
}

}  // namespace
}  // namespace stream_executor::inline v1::plans
