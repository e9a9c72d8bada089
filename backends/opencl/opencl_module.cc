#include "stream_executor/backends/opencl/opencl_module.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/backends/opencl/internal/address_space.h"
#include "stream_executor/backends/opencl/internal/global_accessor.h"
#include "stream_executor/backends/opencl/opencl_compiler.h"
#include "stream_executor/backends/opencl/opencl_kernel.h"
#include "stream_executor/platform/images/spirv.h"
#include "stream_executor/platform/module_spec.h"

namespace stream_executor::inline v1::opencl {
namespace {

// In order of preference.
constexpr std::array kFormats = {image_format::kOpenCLBinary,
                                 image_format::kSpirv, image_format::kOpenCL,
                                 image_format::kSource};

class OpenClModule final : public internal::ModuleInterface {
 public:
  OpenClModule(std::shared_ptr<Device> device, Program program)
      : device_(std::move(device)), program_(std::move(program)) {
    contents_.stateful = program_.layout.stateful;
    contents_.globals = program_.layout.globals;
    for (const KernelLayout& kernel : program_.layout.kernels)
      contents_.kernels.push_back(NameInSource(kernel));
  }

  ~OpenClModule() override {
    for (const void* address : made_up_) ForgetAddress(address);
  }

  const Contents& contents() const override { return contents_; }

  absl::StatusOr<std::unique_ptr<internal::KernelInterface>> GetKernel(
      const std::string& name) override {
    for (const KernelLayout& kernel : program_.layout.kernels) {
      if (NameInSource(kernel) == name)
        return OpenClKernel::Create(device_, program_.handle.get(), kernel);
    }
    return absl::NotFoundError(absl::StrCat("no kernel '", name, "'"));
  }

  absl::StatusOr<DeviceMemoryBase> GetGlobal(const std::string& name) override {
    const Driver& driver = device_->driver();
    const cl_program program = program_.handle.get();
    SE_ASSIGN_OR_RETURN(
        Owned<cl_kernel> kernel,
        driver.Create(&OpenClApi::CreateKernel, program,
                      absl::StrCat(GlobalAccessor::kPrefix, name).c_str()));
    auto accessor =
        std::make_shared<GlobalAccessor>(driver, program, std::move(kernel));
    SE_ASSIGN_OR_RETURN(const DeviceMemoryBase global,
                        accessor->Locate(*device_));
    if (device_->info().shares_host_memory) return global;
    void* address = AddGlobal(device_, std::move(accessor), global.size());
    const absl::MutexLock lock(&mutex_);
    made_up_.push_back(address);
    return DeviceMemoryBase(address, global.size());
  }

 private:
  const std::shared_ptr<Device> device_;
  const Program program_;
  Contents contents_;
  absl::Mutex mutex_;
  std::vector<const void*> made_up_ ABSL_GUARDED_BY(mutex_);
};

std::string SpirvMisfit(const DeviceInfo& device,
                        const images::SpirvInfo& spirv) {
  if (!absl::StrContains(device.spirv_versions, "SPIR-V"))
    return "the device takes no SPIR-V";
  if (!absl::StrContains(device.spirv_versions, "SPIR-V_" + spirv.version))
    return absl::StrCat("the device takes only ", device.spirv_versions);
  if (spirv.address_bits == device.address_bits) return "";
  return absl::StrCat("it has ", spirv.address_bits,
                      "-bit addresses, and the device ", device.address_bits);
}

}  // namespace

absl::Span<const std::string_view> ImageFormats() { return kFormats; }

absl::StatusOr<internal::ImagePart> MatchOpenClImage(
    const DeviceInfo& device, const internal::Image& image) {
  internal::ImagePart part = {
      .rank = static_cast<int>(
          std::find(kFormats.begin(), kFormats.end(), image.format) -
          kFormats.begin())};
  if (image.format == image_format::kOpenCLBinary) {
    part.description = "OpenCL binary";
  } else if (image.format == image_format::kSpirv) {
    SE_ASSIGN_OR_RETURN(const auto spirv, images::ReadSpirv(image.bytes));
    part.description = "SPIR-V " + spirv.version;
    part.misfit = SpirvMisfit(device, spirv);
  } else {
    part.description =
        image.format == image_format::kOpenCL ? "OpenCL C" : "source";
    if (!device.has_compiler)
      part.misfit = "the device has no compiler; add an OpenCL binary";
  }
  return part;
}

absl::StatusOr<std::unique_ptr<internal::ModuleInterface>> LoadOpenClImage(
    std::shared_ptr<Device> device, const internal::Image& image) {
  SE_ASSIGN_OR_RETURN(Program program, BuildProgram(*device, image));
  return std::make_unique<OpenClModule>(std::move(device), std::move(program));
}

}  // namespace stream_executor::inline v1::opencl
