#include "stream_executor/backends/host/internal/host_library.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <cstddef>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "stream_executor/backends/host/sample_modules.h"

namespace stream_executor::host {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <typename... Args>
absl::Status RunKernel(const HostLibrary& library, std::string_view name,
                       const HostLaunch& launch, Args... args) {
  const HostLibrary::Kernel* kernel = library.FindKernel(name);
  if (kernel == nullptr) return absl::NotFoundError(name);
  std::vector<size_t> sizes;
  for (const SeHostParameter& parameter : kernel->parameters)
    sizes.push_back(parameter.size);
  EXPECT_EQ(sizes, std::vector<size_t>{sizeof(args)...});
  const void* values[] = {&args..., nullptr};
  std::vector<char> packed(kernel->argument_bytes());
  kernel->Pack(values, packed.data());
  return kernel->Run(launch, packed.data());
}

// What the module's counting kernel writes.
int Count(const HostLibrary& library) {
  int out = 0;
  EXPECT_EQ(RunKernel(library, library.kernels()[0].name, {}, &out),
            absl::OkStatus());
  return out;
}

std::vector<float> Noise(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(i));
  return values;
}

class PortableKernelTest : public testing::TestWithParam<uint32_t> {
 protected:
  void SetUp() override {
    if (GetParam() > BestHostIsa())
      GTEST_SKIP() << "this CPU lacks the instruction set";
    library_ = HostLibrary::Load(samples::EveryFeature(), GetParam()).value();
    ASSERT_EQ(library_->kernels()[0].isa, GetParam());
  }

  template <typename... Args>
  void Launch(std::string_view name, const HostLaunch& launch, Args... args) {
    ASSERT_EQ(RunKernel(*library_, name, launch, args...), absl::OkStatus());
  }

  std::unique_ptr<HostLibrary> library_;
};

INSTANTIATE_TEST_SUITE_P(Isa, PortableKernelTest,
                         testing::Values(SE_HOST_ISA_BASELINE,
                                         SE_HOST_ISA_X86_64_V3,
                                         SE_HOST_ISA_X86_64_V4));

TEST_P(PortableKernelTest, GuardedArithmeticIsExactAndNeverFused) {
  const std::vector<float> x = Noise(1024);
  for (int n : {0, 1, 255, 256, 257, 1001}) {
    std::vector<float> y = x;
    Launch("saxpy", {.grid = {4, 1, 1}, .block = {256, 1, 1}}, 0.3F, x.data(),
           y.data(), n);
    for (int i = 0; i < 1024; ++i) {
      const volatile float product = 0.3F * x[i];
      ASSERT_EQ(y[i], i < n ? product + x[i] : x[i]) << i << " of " << n;
    }
  }
}

TEST_P(PortableKernelTest, ThreadsBetweenRunsOnlyItsRange) {
  const std::vector<float> in = Noise(300);
  for (int n : {0, 2, 3, 100, 101, 102, 250}) {
    std::vector<float> out(300, 7);
    Launch("blur", {.grid = {3, 1, 1}, .block = {100, 1, 1}}, in.data(),
           out.data(), n);
    for (int i = 0; i < 300; ++i) {
      const bool inside = i > 0 && i < n - 1;
      ASSERT_NEAR(out[i],
                  inside ? 0.3 * in[i - 1] + 0.4 * in[i] + 0.3 * in[i + 1] : 7,
                  1e-6)
          << i << " of " << n;
    }
  }
}

TEST_P(PortableKernelTest, SectionsShareMemoryAcrossBarriers) {
  std::vector<float> in(300);
  std::iota(in.begin(), in.end(), 0.0F);
  std::vector<float> out(2);
  Launch("block_sum", {.grid = {2, 1, 1}, .block = {256, 1, 1}}, in.data(),
         out.data(), 300);
  EXPECT_THAT(out, ElementsAre(255 * 128, (256 + 299) * 22));
}

TEST_P(PortableKernelTest, RangeOfBlocksHasItsThreeDimensionalIndices) {
  std::vector<int> out(24 * 30, -1);
  Launch("coordinates",
         {.grid = {2, 3, 4},
          .block = {5, 3, 2},
          .first_block = 9,
          .end_block = 20},
         out.data());
  for (int i = 0; i < 24 * 30; ++i) {
    const int block = i / 30;
    const int x = block % 2 * 5 + i % 5;
    const int y = block / 2 % 3 * 3 + i / 5 % 3;
    const int z = block / 6 * 2 + i / 15 % 2;
    ASSERT_EQ(out[i], block >= 9 && block < 20
                          ? 4'000'000 + z * 10'000 + y * 100 + x
                          : -1)
        << i;
  }
}

TEST_P(PortableKernelTest, DynamicSharedMemoryHoldsABlock) {
  std::vector<int> data = {1, 2, 3, 4, 5, 6};
  Launch("reverse_blocks",
         {.grid = {2, 1, 1}, .block = {3, 1, 1}, .shared_bytes = 12},
         data.data());
  EXPECT_THAT(data, ElementsAre(3, 2, 1, 6, 5, 4));
}

TEST_P(PortableKernelTest, ScalarsAndStructsArriveByValue) {
  const struct {
    int8_t small = -4;
    double wide = 0.1;
    uint16_t list[3] = {1, 2, 60000};
  } record;
  std::vector<double> out(7);
  Launch("echo", {}, uint8_t{200}, int64_t{-1} << 40, int16_t{-3}, record,
         4'000'000'000U, out.data());
  EXPECT_THAT(out, ElementsAre(200, -0x1p40, -3, -4, 0.1, 60000, 4e9));
}

TEST_P(PortableKernelTest, MathsMatchesTheLibrary) {
  std::vector<float> out(13);
  Launch("maths", {}, 2.25F, 1.0F, out.data());
  const std::vector<float> expected = {1.5,
                                       2.25,
                                       2,
                                       3,
                                       1,
                                       2.25,
                                       6.0625,
                                       std::exp(2.25F),
                                       std::log(2.25F),
                                       std::sin(2.25F),
                                       std::cos(2.25F),
                                       std::tanh(2.25F),
                                       1.5};
  EXPECT_THAT(out, testing::Pointwise(testing::FloatEq(), expected));
  Launch("maths", {}, 2.25F, NAN, out.data());
  EXPECT_EQ(out[4], 2.25F);
  EXPECT_EQ(out[5], 2.25F);
}

TEST_P(PortableKernelTest, AtomicsCombineEveryThread) {
  std::vector<int> out(5);
  float sum = 0;
  Launch("atomics", {.grid = {3, 1, 1}, .block = {10, 1, 1}}, out.data(), &sum);
  EXPECT_THAT(out, ElementsAre(30, -29, 29, 7, 9));
  EXPECT_EQ(sum, 15);
}

TEST_P(PortableKernelTest, TrapStopsTheBlocksAndNamesItsLine) {
  std::vector<int> reached(6);
  const absl::Status status =
      RunKernel(*library_, "fail_at", {.grid = {3, 1, 1}, .block = {2, 1, 1}},
                3, reached.data());
  EXPECT_THAT(status.message(),
              testing::ContainsRegex("'fail_at'.*every_feature.cc:[0-9]+"));
  EXPECT_THAT(reached, ElementsAre(1, 1, 1, 0, 0, 0));
}

TEST(HostLibraryTest, StateIsDerivedFromVariables) {
  EXPECT_TRUE(HostLibrary::Load(samples::EveryFeature()).value()->stateless());
  const auto library = HostLibrary::Load(samples::Variables()).value();
  EXPECT_FALSE(library->stateless());
  std::vector<std::string> listed;
  for (const HostLibrary::Variable& variable : library->variables()) {
    listed.push_back(variable.name + " " + std::to_string(variable.size) +
                     (variable.constant ? " constant" : ""));
  }
  EXPECT_THAT(listed, testing::UnorderedElementsAre(
                          "calls 4", "history 6", "stride 4 constant",
                          "table 16 constant", "ns::counter 8"));
}

TEST(HostLibraryTest, KernelsSeeConstantsThatTheHostWrote) {
  const auto library = HostLibrary::Load(samples::Variables()).value();
  *static_cast<int*>(library->FindVariable("stride")->address) = 10;
  static_cast<float*>(library->FindVariable("table")->address)[3] = 100;
  EXPECT_EQ(Count(*library), 5 + 10 + 3 + 100);
}

// Both loads get the same descriptor number, and one sample has a unique
// symbol.
TEST(HostLibraryTest, EachLoadHasItsOwnState) {
  for (std::string_view image :
       {samples::Variables(), samples::WithoutMacros()}) {
    auto first = HostLibrary::Load(image).value();
    const auto second = HostLibrary::Load(image).value();
    const int fresh = Count(*first);
    EXPECT_EQ(Count(*first), fresh + 1);
    EXPECT_EQ(Count(*second), fresh);
    first.reset();
    EXPECT_EQ(Count(*HostLibrary::Load(image).value()), fresh);
  }
}

TEST(HostLibraryTest, ModuleFromALaterCompilerRunsAndExportsItsData) {
  const auto library = HostLibrary::Load(samples::WithoutMacros()).value();
  EXPECT_FALSE(library->stateless());
  const HostLibrary::Variable* exported =
      library->FindVariable("_ZN2ns8exportedE");
  ASSERT_NE(exported, nullptr);
  ASSERT_EQ(exported->size, 8);
  static_cast<int*>(exported->address)[1] = 40;
  EXPECT_EQ(Count(*library), 41);
  EXPECT_EQ(library->FindVariable("environ"), nullptr);
  EXPECT_EQ(library->FindKernel("malloc"), nullptr);
}

TEST(HostLibraryTest, LoadsLeaveNoMappingOrDescriptor) {
  const int lowest_free = dup(0);
  close(lowest_free);
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(Count(*HostLibrary::Load(samples::WithoutMacros()).value()), 5);
    EXPECT_FALSE(HostLibrary::Load(samples::NewerAbi()).ok());
  }
  EXPECT_EQ(dup(0), lowest_free);
  close(lowest_free);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    ASSERT_THAT(line, testing::Not(HasSubstr("streamexec-module")));
  }
}

void ExpectRefused(std::string_view image, absl::StatusCode code,
                   const std::string& cause) {
  const absl::Status status = HostLibrary::Load(image).status();
  EXPECT_EQ(status.code(), code) << status;
  EXPECT_THAT(status.message(), HasSubstr(cause));
}

TEST(HostLibraryTest, TruncatedObjectIsRefused) {
  const std::string_view image = samples::Variables();
  for (size_t size = 0; size < image.size(); size += 61) {
    ExpectRefused(image.substr(0, size), absl::StatusCode::kInvalidArgument,
                  "ELF");
  }
}

TEST(HostLibraryTest, ObjectThatCannotRunHereSaysWhy) {
  std::string foreign(samples::Variables());
  foreign[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_RISCV);
  ExpectRefused(foreign, absl::StatusCode::kFailedPrecondition,
                "compiled for riscv64");
  ExpectRefused(samples::NewerAbi(), absl::StatusCode::kFailedPrecondition,
                "version 2 of the host ABI");
}

TEST(HostLibraryTest, ObjectThatIsNotAModuleSaysWhy) {
  ExpectRefused(samples::NoAbi(), absl::StatusCode::kInvalidArgument,
                "doesn't export se_host_module");
  std::string unlinked(samples::Variables());
  unlinked[offsetof(Elf64_Ehdr, e_type)] = ET_REL;
  ExpectRefused(unlinked, absl::StatusCode::kInvalidArgument, "-shared");
  std::string unresolved(samples::EveryFeature());
  unresolved.replace(unresolved.find("tanhf"), 5, "tanhx");
  ExpectRefused(unresolved, absl::StatusCode::kInvalidArgument,
                "undefined symbol: tanhx");
}

}  // namespace
}  // namespace stream_executor::host
