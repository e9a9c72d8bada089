// Parameters and source files as real OpenCL projects have them.

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "stream_executor/platform/images/formats.h"
#include "stream_executor/tests/opencl/fixture.h"
#include "stream_executor/tests/opencl/spirv_sample.h"

namespace stream_executor::inline v1::opencl {
namespace {

using Parameters = OpenClTest;

TEST_F(Parameters, EachLocalOneMayHaveItsOwnSize) {
  const auto kernel = Load(Text(R"(
      kernel void k(local int* big, global int* out, local int* small, int last) {
        big[last] = 1;
        small[0] = 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = 10 * big[last] + small[0];
      })"),
                           "k");
  EXPECT_THAT(kernel->metadata().local_parameters, testing::ElementsAre(0, 2));
  const uint64_t limit =
      executor_->GetDeviceDescription().max_shared_bytes_per_block;
  const LocalMemory big = {limit / 4 * 3};
  const int last = static_cast<int>(big.bytes / 4) - 1;
  const DeviceMemory<int> out = Upload({0});
  ASSERT_OK(stream_->Launch({}, *kernel, big, out, LocalMemory{4}, last));
  EXPECT_THAT(Read(out), testing::ElementsAre(12));
  EXPECT_THAT(stream_->Launch({}, *kernel, big, out, big, last),
              IsError(absl::StatusCode::kInvalidArgument, "and the limit is"));
  EXPECT_THAT(stream_->Launch({}, *kernel, big, out, last),
              IsError(absl::StatusCode::kInvalidArgument,
                      "__local parameters are 0 and 2"));
}

TEST_F(Parameters, BlocksThatRunAtOnceHaveTheirOwnLocalVariables) {
  const auto kernel = Load(Text(R"(kernel void k(global int* out) {
    local volatile int mine;
    mine = get_group_id(0);
    for (int i = 0; i < 1000; ++i) out[get_group_id(0)] |= mine != get_group_id(0);
  })"),
                           "k");
  // A simulator has one core, and is slow.
  const int blocks =
      executor_->GetDeviceDescription().core_count > 1 ? 1 << 16 : 4;
  const DeviceMemory<int> out = Upload(std::vector<int>(blocks));
  ASSERT_OK(stream_->Launch({.blocks = BlockDim(blocks)}, *kernel, out));
  EXPECT_EQ(std::ranges::count(Read(out), 0), blocks);
}

TEST_F(Parameters, OverlappingSlicesBesideLocalVariablesAreRightOrRefused) {
  const auto kernel = Load(Text(R"(kernel void k(global int* a, global int* b) {
    local volatile int one;
    one = 1;
    a[get_group_id(0)] += one;
    b[get_group_id(0)] += one;
  })"),
                           "k");
  const DeviceMemory<int> x = Upload({0, 0});
  const absl::Status status =
      stream_->Launch({.blocks = BlockDim(2)}, *kernel, x, x);
  if (!status.ok()) {
    EXPECT_THAT(status, IsError(absl::StatusCode::kUnimplemented, "overlap"));
  }
  EXPECT_EQ(Read(x), std::vector<int>(2, status.ok() ? 2 : 0));
}

TEST_F(Parameters, AnImageOrASamplerIsRefusedByName) {
  const DeviceMemory<int> x = Upload({0});
  for (const std::string type : {"image2d_t", "sampler_t"}) {
    const std::string text =
        "kernel void k(global int* out, " + type + " it) {}";
    const auto kernel = Load(Text(text.c_str()), "k");
    for (const absl::Status& status :
         {stream_->Launch({}, *kernel, x, x),
          stream_->Launch({}, *kernel, x, int64_t{1})})
      EXPECT_THAT(status, IsError(absl::StatusCode::kInvalidArgument,
                                  type + " as argument 1"));
  }
}

TEST_F(Parameters, SpirvIsDescribedAsItsSourceIs) {
  const auto parts = images::FindFormat("spirv")->read(SampleSpirv()).value();
  ASSERT_FALSE(parts.at(0).info.kernels.empty());
  for (const images::KernelInfo& read : parts[0].info.kernels) {
    const KernelMetadata loaded =
        Load(MultiModuleLoaderSpec().AddOpenCLTextInMemory(SampleText()),
             read.name)
            ->metadata();
    EXPECT_EQ(read.local_parameters, loaded.local_parameters);
    EXPECT_EQ(read.required_threads.has_value(),
              loaded.required_threads.has_value());
    ASSERT_EQ(read.parameters->size(), loaded.parameter_types.size());
    for (size_t i = 0; i < read.parameters->size(); ++i) {
      EXPECT_THAT(loaded.parameter_types[i].kind,
                  testing::AnyOf(ParameterKind::kUnknown,
                                 (*read.parameters)[i].type.kind));
    }
  }
}

using SourceFiles = OpenClTest;

TEST_F(SourceFiles, MayStartWithAByteOrderMark) {
  const DeviceMemory<int> x = Upload({0});
  ASSERT_OK(stream_->Launch(
      {}, *Load(Text("\uFEFFkernel void k(global int* x) { *x = 1; }"), "k"),
      x));
  EXPECT_THAT(Read(x), testing::ElementsAre(1));
}

TEST_F(SourceFiles, AFolderWithASpaceWorksOrIsNamed) {
  const std::string folder = testing::TempDir() + "my inc";
  std::filesystem::create_directory(folder);
  std::ofstream(folder + "/h.h") << "#define NAME k";
  const auto module = executor_->LoadModule(
      Text("#define H \"h.h\"\n#include H\nkernel void NAME(int x) {}")
          .AddCompilerOption("-I" + folder));
  if (module.ok()) {
    EXPECT_THAT(executor_->GetModuleInfo(*module)->kernels,
                testing::ElementsAre("k"));
  } else {
    EXPECT_THAT(module.status(),
                IsError(absl::StatusCode::kInvalidArgument, "inc"));
  }
}

}  // namespace
}  // namespace stream_executor::inline v1::opencl
