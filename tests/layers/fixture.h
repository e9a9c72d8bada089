// What the tests of the layers share. They run on the device that
// STREAMEXEC_PLATFORM names.

#ifndef STREAM_EXECUTOR_TESTS_LAYERS_FIXTURE_H_
#define STREAM_EXECUTOR_TESTS_LAYERS_FIXTURE_H_

#include <gtest/gtest.h>

#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/synchronization/notification.h"
#include "stream_executor/runtime/executable.h"
#include "stream_executor/tests/support/must.h"

namespace stream_executor::inline v1::layers_test {

using Ints = DeviceMemory<int>;
using ConstInts = DeviceMemory<const int>;
using Values = std::vector<int>;

inline constexpr int kCount = 64;
inline constexpr LaunchDimensions kOneThread = {};
inline constexpr LaunchDimensions kAllThreads = {.threads = ThreadDim(kCount)};

// Whether `status` is a finding, with each of `words` in its message.
testing::AssertionResult IsFinding(
    const absl::Status& status, std::initializer_list<std::string_view> words);
#define EXPECT_FINDING(status, ...) \
  EXPECT_TRUE(IsFinding(status, {__VA_ARGS__}))

// "stream 3"
std::string NameOf(const Stream& stream);

// Holds a stream until it is opened or destroyed.
class Gate {
 public:
  explicit Gate(Stream& stream);
  ~Gate() { Open(); }
  void Open();

 private:
  const std::shared_ptr<absl::Notification> open_;
};

// An executor of its own, with two streams and the kernels of kernels.cc.
class Rig {
 public:
  explicit Rig(const ExecutorOptions& options);

  // These last as long as the rig. The first is written, and waited for.
  Ints Zeros(int count = kCount);
  Ints Unwritten(int count = kCount);

  // out = in + 1, for kCount elements.
  absl::Status Increment(Stream& stream, ConstInts in, Ints out);
  // out[index] = 7
  absl::Status Store(Stream& stream, Ints out, int index);
  // After the work of `a`.
  Values Read(const DeviceMemoryBase& memory);

  const std::unique_ptr<StreamExecutor> executor;
  const std::unique_ptr<Stream> a;
  const std::unique_ptr<Stream> b;
  const std::unique_ptr<Event> event;
  const ScopedModuleHandle module;
  const std::unique_ptr<Kernel> increment;
  const std::unique_ptr<Kernel> store;
  const std::unique_ptr<Kernel> count_down;

 private:
  std::vector<ScopedDeviceMemory<int>> memory_;
};

std::unique_ptr<StreamExecutor> NewExecutor(const ExecutorOptions& options);

// A finding that the test didn't take fails it.
class CheckedTest : public testing::Test, public Rig {
 protected:
  CheckedTest() : Rig({.check = true}) {}
  void TearDown() override { Must(executor->SynchronizeAllActivity()); }
};

}  // namespace stream_executor::inline v1::layers_test

#endif  // STREAM_EXECUTOR_TESTS_LAYERS_FIXTURE_H_
