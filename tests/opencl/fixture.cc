#include "stream_executor/tests/opencl/fixture.h"

#include <cstdlib>

#include "stream_executor/backends/opencl/opencl.h"
#include "stream_executor/platform/base/shared_library.h"

namespace stream_executor::inline v1::opencl {

void* FindOpenClFunction(const char* name) {
  return internal::SharedLibrary::Open({"libOpenCL.so.1"},
                                       "STREAMEXEC_OPENCL_LIBRARY")
      .value()
      .Find(name);
}

OpenClApi& BackendApi() {
  return const_cast<OpenClApi&>(*OpenOpenClDriver().value());
}

void OpenClTest::SetUp() {
  setenv("STREAMEXEC_CACHE_DIR",
         (testing::TempDir() + "/streamexec_opencl_cases").c_str(), 1);
  platform_ = PluginRegistry::Global().PlatformWithName("opencl").value();
  ASSERT_OK(platform_->VisibleDeviceCount().status());
  original_api_ = BackendApi();
  Open();
}

void OpenClTest::TearDown() {
  Close();
  if (original_api_) BackendApi() = *original_api_;
}

void OpenClTest::Close() {
  stream_.reset();
  executor_.reset();
}

void OpenClTest::Open() {
  Close();
  executor_ = platform_->CreateExecutor(0).value();
  stream_ = executor_->CreateStream().value();
}

std::unique_ptr<Kernel> OpenClTest::Load(const MultiModuleLoaderSpec& spec,
                                         std::string_view kernel) {
  const ScopedModuleHandle module(executor_.get(),
                                  executor_->LoadModule(spec).value());
  return executor_->GetKernel(module.get(), kernel).value();
}

DeviceMemory<int> OpenClTest::Upload(const std::vector<int>& values) {
  const DeviceMemory<int> memory =
      executor_->AllocateArray<int>(values.size()).value();
  EXPECT_EQ(stream_->MemcpyH2D(absl::MakeConstSpan(values), memory),
            absl::OkStatus());
  EXPECT_EQ(stream_->BlockHostUntilDone(), absl::OkStatus());
  return memory;
}

cl_device_id OpenClTest::device() const {
  cl_device_id id = nullptr;
  EXPECT_EQ(CL(GetContextInfo)(context(), CL_CONTEXT_DEVICES, sizeof(id), &id,
                               nullptr),
            CL_SUCCESS);
  return id;
}

bool OpenClTest::uses_svm() {
  return FindBuffer(Upload({0})).value().buffer == nullptr;
}

}  // namespace stream_executor::inline v1::opencl
