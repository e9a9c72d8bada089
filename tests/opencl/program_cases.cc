// Programs: signatures, options, the cache, binaries, SPIR-V and globals.

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>

#include "stream_executor/backends/opencl/opencl.h"
#include "stream_executor/platform/backend/disk_cache.h"
#include "stream_executor/platform/images/spirv.h"
#include "stream_executor/tests/opencl/fixture.h"
#include "stream_executor/tests/opencl/spirv_sample.h"

namespace stream_executor::inline v1::opencl {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

constexpr LaunchDimensions kOne = {};

// Makes a spec that no cache has seen.
MultiModuleLoaderSpec Fresh(MultiModuleLoaderSpec spec) {
  return spec.AddCompilerOption(
      "-DRUN=" +
      std::to_string(
          std::chrono::system_clock::now().time_since_epoch().count()));
}

// As in spirv_kernels.cl.
struct Padded {
  int8_t small;
  int64_t wide;
  int16_t list[3];
};
struct [[gnu::packed]] Packed {
  int8_t small;
  int32_t wide;
};
struct Float3 {
  float x, y, z, unused;
};

class Programs : public OpenClTest {
 protected:
  void ExpectSampleRuns(const MultiModuleLoaderSpec& spec) {
    const auto gather = Load(spec, "gather");
    EXPECT_THAT(gather->metadata().parameter_sizes.value(),
                ElementsAre(8, 1, 16, 24, 5));
    const DeviceMemory<int> out = Upload(std::vector<int>(8));
    ASSERT_OK(stream_->Launch(kOne, *gather, out, int8_t{-3},
                              Float3{1, 2, 4, 0},
                              Padded{0, 5000000000, {1, 2, 3}}, Packed{1, 77}));
    EXPECT_THAT(Read<int64_t>(out), ElementsAre(-3, 4, 5000000003, 77));
    const DeviceMemory<int> x = Upload({1, 2, 3});
    ASSERT_OK(stream_->Launch({.threads = ThreadDim(3), .shared_bytes = 12},
                              *Load(spec, "reverse"), x));
    EXPECT_THAT(Read(x), ElementsAre(3, 2, 1));
  }

  std::string BinaryOf(const char* source) {
    cl_program program =
        CL(CreateProgramWithSource)(context(), 1, &source, nullptr, nullptr);
    EXPECT_EQ(CL(BuildProgram)(program, 0, nullptr, "", nullptr, nullptr),
              CL_SUCCESS);
    size_t size = 0;
    CL(GetProgramInfo)(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size,
                       nullptr);
    std::string binary(size, '\0');
    char* place = binary.data();
    CL(GetProgramInfo)(program, CL_PROGRAM_BINARIES, sizeof(place), &place,
                       nullptr);
    CL(ReleaseProgram)(program);
    return binary;
  }
};

TEST_F(Programs, SecondLoadCompilesNothingAndKeepsTheSignatures) {
  const auto spec =
      Fresh(MultiModuleLoaderSpec().AddOpenCLTextInMemory(SampleText()));
  const auto before = internal::DiskCache::GetStatistics();
  ExpectSampleRuns(spec);
  Open();
  ExpectSampleRuns(spec);
  const auto after = internal::DiskCache::GetStatistics();
  EXPECT_EQ(after.compiles - before.compiles, 1);
  EXPECT_EQ(after.hits - before.hits, 1);
}

TEST_F(Programs, SpirvRunsOrIsPassedOverWithTheReason) {
  auto spec = MultiModuleLoaderSpec().AddSpirvInMemory(SampleSpirv());
  char versions[256] = {};
  CL(GetDeviceInfo)(device(), CL_DEVICE_IL_VERSION, sizeof(versions), versions,
                    nullptr);
  if (versions[0] == '\0') {
    EXPECT_THAT(executor_->LoadModule(spec).status(),
                IsError(StatusCode::kFailedPrecondition, "takes no SPIR-V"));
    spec.AddOpenCLTextInMemory(SampleText());
  }
  ExpectSampleRuns(spec);
  Open();  // The second load is from the cache.
  ExpectSampleRuns(spec);
}

TEST(Spirv, CutShortAnywhereIsRefusedOrHasAllItsKernels) {
  const std::string_view whole = SampleSpirv();
  EXPECT_FALSE(images::ReadSpirv(whole).value().stateful);
  size_t accepted = 0;
  for (size_t size = 0; size < whole.size(); ++size) {
    const auto cut = images::ReadSpirv(std::string(whole.substr(0, size)));
    accepted += cut.ok();
  }
  // Only before the first entry point, and between the last functions.
  EXPECT_LE(accepted, 3);
}

TEST_F(Programs, BinaryRunsAndTakesSlicesWhereTheDeviceCan) {
  const auto add = Load(MultiModuleLoaderSpec().AddOpenCLBinaryInMemory(
                            BinaryOf("kernel void add(global int* x, int n) { "
                                     "x[get_global_id(0)] += n; }")),
                        "add");
  const DeviceMemory<int> x = Upload(std::vector<int>(4096, 1));
  // A buffer that the allocator shares out may start at any 256 bytes.
  const size_t aligned = (4096 - FindBuffer(x).value().offset % 4096) / 4;
  ASSERT_OK(stream_->Launch(kOne, *add, x.Slice(aligned, 1).value(), 10));
  const absl::Status odd =
      stream_->Launch(kOne, *add, x.Slice(aligned + 1, 1).value(), 20);
  if (uses_svm()) {
    ASSERT_OK(odd);
  } else {
    EXPECT_THAT(
        odd, IsError(StatusCode::kUnimplemented, "argument 0 of kernel 'add'"));
  }
  EXPECT_THAT(stream_->Launch(kOne, *add, x),
              IsError(StatusCode::kInvalidArgument, "takes 2"));
  EXPECT_THAT(Read(x.Slice(aligned - 1, 3).value()),
              ElementsAre(1, 11, odd.ok() ? 21 : 1));
}

TEST_F(Programs, GarbageIsNoBinaryAndNoSpirv) {
  const std::string garbage(100, 'x');
  for (const std::string_view format :
       {image_format::kOpenCLBinary, image_format::kSpirv}) {
    EXPECT_EQ(executor_
                  ->LoadModule(
                      MultiModuleLoaderSpec().AddImageInMemory(format, garbage))
                  .status()
                  .code(),
              StatusCode::kInvalidArgument);
  }
}

TEST_F(Programs, MacroWithSpacesAndQuotesStaysOneMacro) {
  auto spec = Text("kernel void k(global int* x) { *x = SUM + FLAG; }");
  spec.AddCompilerOption("-DSUM=sizeof(\"a -Werror b\") + 'c'")
      .AddCompilerOption("-D")
      .AddCompilerOption("FLAG");
  const DeviceMemory<int> x = Upload({0});
  ASSERT_OK(stream_->Launch(kOne, *Load(spec, "k"), x));
  EXPECT_THAT(Read(x), ElementsAre(12 + 'c' + 1));
  for (const char* option :
       {"-w -DSUM=1", "-DA=1\nkernel void smuggled() {}"}) {
    EXPECT_THAT(
        executor_
            ->LoadModule(MultiModuleLoaderSpec(spec).AddCompilerOption(option))
            .status(),
        IsError(StatusCode::kInvalidArgument,
                "can't take the compiler option"));
  }
}

TEST_F(Programs, ChangedHeaderIsCompiledAgainAndItsErrorHasItsLine) {
  const std::string stem = testing::TempDir() + "/" + std::to_string(getpid());
  const std::string header = stem + "value.h";
  std::ofstream(stem + ".cl") << "#include \"" << getpid() << "value.h\"\n"
                              << "kernel void k(global int* x) { *x = VALUE; }";
  const auto spec = MultiModuleLoaderSpec().AddOpenCLTextOnDisk(stem + ".cl");
  const DeviceMemory<int> x = Upload({0});
  for (const int value : {1, 2}) {
    std::ofstream(header) << "#define VALUE " << value;
    ASSERT_OK(stream_->Launch(kOne, *Load(spec, "k"), x));
    EXPECT_THAT(Read(x), ElementsAre(value));
  }
  std::ofstream(header) << "#define VALUE 3\n\nconstant int broken = ;";
  EXPECT_THAT(executor_->LoadModule(spec).status(),
              IsError(StatusCode::kInvalidArgument, "value.h:3"));
  std::filesystem::remove(header);
  std::filesystem::remove(stem + ".cl");
}

constexpr char kGlobals[] = R"(
    struct Pair { int a, b; };
    typedef int Count;
    global Count first = 1, second[2] = {2, 3};  // global int in_comment;
    struct Pair pair __attribute__((aligned(16))) = {4, 5};
    constant int fixed = 6;
    #if 0
    global int never;
    #endif
    int helper(void);
    int helper(void) { int inner = fixed; return inner; }
    kernel void sum(global int* out) {
      *out = first++ + second[0] + second[1] + pair.a + pair.b + helper();
    })";

TEST_F(Programs, FindsGlobalsHoweverTheyAreDeclared) {
  const auto module = executor_->LoadModule(Text(kGlobals));
  if (!has_globals()) {
    EXPECT_THAT(module.status(),
                IsError(StatusCode::kUnimplemented, "no module globals"));
    return;
  }
  EXPECT_THAT(executor_->GetModuleInfo(module.value()).value().globals,
              UnorderedElementsAre("first", "second", "pair"));
  EXPECT_THAT(Read(executor_->GetSymbol<int>("pair", *module).value()),
              ElementsAre(4, 5));
  const DeviceMemory<int> second =
      executor_->GetSymbol<int>("second", *module).value();
  ASSERT_OK(stream_->Memset32(second.Slice(1, 1).value(), 100));
  const DeviceMemory<int> out = Upload({0});
  ASSERT_OK(stream_->Launch(kOne, *executor_->GetKernel(*module, "sum").value(),
                            out));
  EXPECT_THAT(Read(out), ElementsAre(1 + 2 + 100 + 4 + 5 + 6));
}

TEST_F(Programs, GlobalHasItsInitialValueRightAfterTheCompile) {
  if (!has_globals()) GTEST_SKIP() << "the device has no module globals";
  const DeviceMemory<int> x = Upload({0});
  const auto spec = Fresh(
      Text("global int n = 40; kernel void k(global int* x) { *x = n += 2; }"));
  ASSERT_OK(stream_->Launch(kOne, *Load(spec, "k"), x));
  EXPECT_THAT(Read(x), ElementsAre(42));
}

TEST_F(Programs, StaticVariableOfAKernelIsState) {
  if (!has_globals()) GTEST_SKIP() << "the device has no module globals";
  constexpr char kCounts[] =
      "kernel void count(global int* x) { static global int n = 0; *x = ++n; }";
  const auto one = Load(Text(kCounts), "count");
  const auto other = Load(Text(kCounts), "count");
  const DeviceMemory<int> x = Upload({0});
  for (const Kernel* kernel : {one.get(), one.get(), other.get()})
    ASSERT_OK(stream_->Launch(kOne, *kernel, x));
  EXPECT_THAT(Read(x), ElementsAre(1));
}

}  // namespace
}  // namespace stream_executor::inline v1::opencl
