// What the C API's handles stand for, and the conversions that its files share.

#ifndef STREAM_EXECUTOR_BINDINGS_C_INTERNAL_OBJECTS_H_
#define STREAM_EXECUTOR_BINDINGS_C_INTERNAL_OBJECTS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "stream_executor/bindings/c/internal/handles.h"
#include "stream_executor/bindings/c/streamexec.h"
#include "stream_executor/platform/stream_executor.h"
#include "stream_executor/platform/tensor_map.h"
#include "stream_executor/runtime/executable.h"

namespace stream_executor::inline v1::c_api {

struct DeviceObject {
  StreamExecutor* executor = nullptr;
  std::vector<const char*> features = {};
  absl::Mutex mutex = {};
  std::map<void*, HostMemory> pinned ABSL_GUARDED_BY(mutex) = {};
};

struct ModuleObject {
  StreamExecutor* executor = nullptr;
  ScopedModuleHandle handle = {};
  MultiModuleLoaderSpec spec = {};  // For other devices, and saved plans.
};

struct KernelObject {
  std::shared_ptr<const ModuleObject> module = {};
  std::unique_ptr<Kernel> kernel = {};
  std::vector<uint32_t> parameter_kinds = {};  // One for each known size.
};

struct StreamObject {
  Stream* stream = nullptr;
  std::unique_ptr<Stream> owned = {};  // Null in a stream that is lent.
};

template <>
struct Handle<se_device_handle>
    : HandleTraits<DeviceObject, HandleKind::kDevice> {};
template <>
struct Handle<se_module_handle>
    : HandleTraits<ModuleObject, HandleKind::kModule> {};
template <>
struct Handle<se_kernel_handle>
    : HandleTraits<KernelObject, HandleKind::kKernel> {};
template <>
struct Handle<se_stream_handle>
    : HandleTraits<StreamObject, HandleKind::kStream> {};
template <>
struct Handle<se_event_handle> : HandleTraits<Event, HandleKind::kEvent> {};
template <>
struct Handle<se_timer_handle> : HandleTraits<Timer, HandleKind::kTimer> {};
template <>
struct Handle<se_executable_handle>
    : HandleTraits<Executable, HandleKind::kExecutable> {};

inline absl::StatusOr<StreamExecutor*> GetExecutor(se_device device) {
  SE_ASSIGN_OR_RETURN(const DeviceObject* object, Get(device));
  return object->executor;
}

inline absl::StatusOr<Stream*> GetStream(se_stream stream) {
  SE_ASSIGN_OR_RETURN(const StreamObject* object, Get(stream));
  return object->stream;
}

// The one handle of an executor that is never destroyed.
absl::StatusOr<se_device> HandleOf(StreamExecutor& executor);

// The memory at a bare address. If that lies in an allocation of the
// executor's, `size` must fit, and without one the result reaches the
// allocation's end. Any other address is taken on trust.
absl::StatusOr<DeviceMemoryBase> MemoryAt(const StreamExecutor& executor,
                                          void* address,
                                          std::optional<uint64_t> size);

template <typename Tag>
void StoreAxes(const Dim3<Tag>& size, uint64_t* axes) {
  axes[0] = size.x;
  axes[1] = size.y;
  axes[2] = size.z;
}

absl::StatusOr<LaunchDimensions> ReadDimensions(const se_launch_config* config);
absl::StatusOr<ScalarValue> ReadValue(const se_value& value);
absl::StatusOr<TensorLayout> ReadLayout(const se_tensor_layout* layout);

// Calls the user's function with a handle of `stream` that ends with the call.
absl::Status LendStream(Stream& stream,
                        absl::FunctionRef<se_status(se_stream)> function);

using MakeExecutable =
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Executable>>(
        const ExecutableOptions&)>;
// Publishes what `make` gives for `options`, which may be null.
absl::Status PublishExecutable(const se_executable_options* options,
                               MakeExecutable make, se_executable* executable);

}  // namespace stream_executor::inline v1::c_api

#endif  // STREAM_EXECUTOR_BINDINGS_C_INTERNAL_OBJECTS_H_
