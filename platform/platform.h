// One kind of device, such as "cuda" or "host".
//
//   Platform* cuda = *PluginRegistry::Global().PlatformWithName("cuda");
//   StreamExecutor* executor = *cuda->ExecutorForDevice(0);
//
// The driver is opened by the first call that needs it. Thread-safe.

#ifndef STREAM_EXECUTOR_PLATFORM_PLATFORM_H_
#define STREAM_EXECUTOR_PLATFORM_PLATFORM_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "stream_executor/platform/device_description.h"

namespace stream_executor::inline v1 {

class StreamExecutor;
namespace internal {
class PlatformInterface;
}  // namespace internal

struct ExecutorOptions {
  // Off, each allocation is one of the driver's, so that memory checkers such
  // as compute-sanitizer see its bounds.
  bool caching_allocator = true;
  // The most that the allocator takes from the driver, in bytes.
  uint64_t memory_limit = UINT64_MAX;
  // Fails each call that races with other work or misuses memory, with
  // kAborted. It is slow, and switches the allocator's cache off.
  bool check = false;
  // A file for a Chrome trace of the executor's work, complete once the
  // executor is destroyed or the process exits. Executors may share one.
  std::string trace_file = {};

  // The defaults, changed by STREAMEXEC_ALLOCATOR (`off`),
  // STREAMEXEC_MEMORY_LIMIT (bytes), STREAMEXEC_CHECK (`1`) and
  // STREAMEXEC_TRACE.
  static absl::StatusOr<ExecutorOptions> FromEnvironment();
};

class Platform final {
 public:
  // For the library. Not a stable interface.
  explicit Platform(std::unique_ptr<internal::PlatformInterface> backend);
  ~Platform();

  const std::string& Name() const;

  // At least 1, or kUnavailable with the cause and the cure.
  absl::StatusOr<int> VisibleDeviceCount();
  // kNotFound for an ordinal that no device has.
  absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal);

  // The process's executor for a device. It is never destroyed, and has
  // ExecutorOptions::FromEnvironment().
  absl::StatusOr<StreamExecutor*> ExecutorForDevice(int ordinal);

  // A further executor, with its own modules, memory and streams. It must
  // outlive all that is made from it. The environment doesn't change `options`.
  absl::StatusOr<std::unique_ptr<StreamExecutor>> CreateExecutor(
      int ordinal, const ExecutorOptions& options = {});

  // For layers and vendors' extras. Not a stable interface.
  internal::PlatformInterface& implementation() const { return *backend_; }

 private:
  struct Executors;

  std::unique_ptr<internal::PlatformInterface> backend_;
  std::unique_ptr<Executors> executors_;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_PLATFORM_H_
