// The first OpenCL device, with a stream, and OpenCL's own calls for tests that
// play the caller's part.

#ifndef STREAM_EXECUTOR_TESTS_OPENCL_FIXTURE_H_
#define STREAM_EXECUTOR_TESTS_OPENCL_FIXTURE_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "stream_executor/backends/opencl/opencl_driver.h"
#include "stream_executor/platform/stream_executor.h"

// CL(Finish)(queue)
#define CL(name) \
  reinterpret_cast<decltype(&cl##name)>(FindOpenClFunction("cl" #name))

#define ASSERT_OK(...) ASSERT_EQ((__VA_ARGS__), absl::OkStatus())

namespace stream_executor::inline v1::opencl {

void* FindOpenClFunction(const char* name);

// The functions that the backend calls. A test may replace one, until it ends.
OpenClApi& BackendApi();

MATCHER_P2(IsError, code, text, "") {
  *result_listener << arg;
  return arg.code() == code && arg.message().find(text) != std::string::npos;
}

class OpenClTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
  // Drops the executor and all that it holds. Open makes a new one.
  void Close();
  void Open();

  static MultiModuleLoaderSpec Text(const char* text) {
    return MultiModuleLoaderSpec().AddOpenCLTextInMemory(text);
  }
  std::unique_ptr<Kernel> Load(const MultiModuleLoaderSpec& spec,
                               std::string_view kernel);
  DeviceMemory<int> Upload(const std::vector<int>& values);
  template <typename T = int>
  std::vector<T> Read(const DeviceMemoryBase& memory) {
    std::vector<T> values(memory.size() / sizeof(T));
    EXPECT_EQ(stream_->MemcpyD2H(memory, absl::MakeSpan(values)),
              absl::OkStatus());
    EXPECT_EQ(stream_->BlockHostUntilDone(), absl::OkStatus());
    return values;
  }

  cl_context context() const {
    return static_cast<cl_context>(executor_->native_handle().value());
  }
  cl_device_id device() const;
  bool has_globals() const {
    return executor_->GetDeviceDescription().capabilities.module_globals;
  }
  bool uses_svm();

  Platform* platform_ = nullptr;
  std::unique_ptr<StreamExecutor> executor_;
  std::unique_ptr<Stream> stream_;

 private:
  std::optional<OpenClApi> original_api_;
};

}  // namespace stream_executor::inline v1::opencl

#endif  // STREAM_EXECUTOR_TESTS_OPENCL_FIXTURE_H_
