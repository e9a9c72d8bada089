// Two simulated devices: gfx90a:sramecc+:xnack- and gfx942:sramecc+:xnack+.

#ifndef STREAM_EXECUTOR_TESTS_ROCM_ROCM_FIXTURE_H_
#define STREAM_EXECUTOR_TESTS_ROCM_ROCM_FIXTURE_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "stream_executor/platform/base/read_file.h"
#include "stream_executor/platform/stream_executor.h"

#define EXPECT_OK(...) EXPECT_EQ((__VA_ARGS__), absl::OkStatus())

namespace stream_executor::inline v1::rocm {

// An error throws, which fails the test.
inline std::unique_ptr<StreamExecutor> NewExecutor(int ordinal) {
  return PluginRegistry::Global()
      .PlatformWithName("rocm")
      .value()
      ->CreateExecutor(ordinal)
      .value();
}

inline std::string ReadImage(const std::string& name) {
  return internal::ReadFile("tests/rocm/" + name, 1 << 30).value();
}

inline MultiModuleLoaderSpec SpecOf(const std::vector<std::string>& names) {
  MultiModuleLoaderSpec spec;
  for (const std::string& name : names) spec.AddHsacoInMemory(ReadImage(name));
  return spec;
}

inline testing::AssertionResult Fails(const absl::Status& status,
                                      absl::StatusCode code,
                                      const std::vector<std::string>& words) {
  bool matches = status.code() == code;
  for (const std::string& word : words)
    matches &= status.message().find(word) != std::string::npos;
  return testing::AssertionResult(matches) << status;
}

// An executor with a stream, and 256 zeros.
struct Device {
  explicit Device(int ordinal = 0) : executor(NewExecutor(ordinal)) {
    EXPECT_OK(stream->MemZero(numbers));
  }

  std::unique_ptr<Kernel> GetKernel(
      const std::string& name,
      const MultiModuleLoaderSpec& spec = SpecOf({"plain.bundle"})) const {
    const ScopedModuleHandle module(executor.get(),
                                    executor->LoadModule(spec).value());
    return executor->GetKernel(module.get(), name).value();
  }

  absl::Status Add(const Kernel& add, int value) const {
    return stream->Launch(ThreadDim(1), BlockDim(1), add, numbers, value);
  }

  int First() const {
    int first = -1;
    EXPECT_OK(stream->MemcpyD2H(numbers, &first, sizeof(first)));
    EXPECT_OK(stream->BlockHostUntilDone());
    return first;
  }

  std::unique_ptr<StreamExecutor> executor;
  std::unique_ptr<Stream> stream = executor->CreateStream().value();
  DeviceMemory<int> numbers = executor->AllocateArray<int>(256).value();
};

}  // namespace stream_executor::inline v1::rocm

#endif  // STREAM_EXECUTOR_TESTS_ROCM_ROCM_FIXTURE_H_
