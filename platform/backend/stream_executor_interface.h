// What a backend implements. StreamExecutor checks every call first, and builds
// module counting, the allocator, staging and command-buffer replay on top.
//
// A backend can rely on this:
//   - Arguments are valid: sizes aren't zero, ranges fit, launches match their
//     signature and the device's limits, and objects are its own unless a call
//     says otherwise.
//   - Calls that queue work on one stream come one at a time. All others may
//     come from any thread at once.
//   - No call comes from inside a host callback, or after fork.
//   - A module, memory, stream or command buffer is destroyed only after the
//     work that uses it has finished, and before its executor.
//
// It must never abort, must leave the thread's current vendor context as it
// was, and reports a fault of the device with DeviceFault.

#ifndef STREAM_EXECUTOR_PLATFORM_BACKEND_STREAM_EXECUTOR_INTERFACE_H_
#define STREAM_EXECUTOR_PLATFORM_BACKEND_STREAM_EXECUTOR_INTERFACE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "stream_executor/platform/backend/commands.h"
#include "stream_executor/platform/device_description.h"
#include "stream_executor/platform/device_memory.h"
#include "stream_executor/platform/kernel_args.h"
#include "stream_executor/platform/kernel_metadata.h"
#include "stream_executor/platform/launch_dimensions.h"
#include "stream_executor/platform/module_spec.h"
#include "stream_executor/platform/stream_options.h"
#include "stream_executor/platform/tensor_map.h"

namespace stream_executor::inline v1::internal {

class Observer;

// An error after which the executor is unusable. The first one is remembered,
// and returned by every later call. Once the device has faulted, each wait and
// poll must return the fault, as soon as the work that it covers has stopped.
absl::Status DeviceFault(std::string_view message);
bool IsDeviceFault(const absl::Status& status);

// For the result of a free or an unload, which has nobody to return it to.
void WarnOfFailedRelease(const absl::Status& status);

// These give DeviceDescription's forms. `bytes` are 16.
std::string UuidText(const void* bytes);
std::string PciAddressText(unsigned domain, unsigned bus, unsigned device,
                           unsigned function = 0);

// Owned by its module, and destroyed just before it.
class KernelInterface {
 public:
  virtual ~KernelInterface() = default;
  virtual const std::string& name() const = 0;
  virtual const KernelMetadata& metadata() const = 0;
  virtual absl::StatusOr<int> MaxActiveBlocksPerCore(ThreadDim threads,
                                                     uint64_t shared_bytes);
  virtual void* native_handle() { return nullptr; }
};

// One load of one image, with globals of its own. Destroying it unloads it, on
// a background thread.
class ModuleInterface {
 public:
  struct Contents {
    bool stateful = true;  // Unless proved to have no writable state.
    // Mangled names, by which source names are resolved. If the module can't
    // list them, `listed` is false, and look-ups get the caller's text.
    bool listed = true;
    std::vector<std::string> kernels = {};
    std::vector<std::string> globals = {};
    // Whether GetKernel also takes an unlisted name such as "k<float>".
    bool instantiates_templates = false;
  };

  virtual ~ModuleInterface() = default;
  virtual const Contents& contents() const = 0;
  // Called once for each name, unless it fails.
  virtual absl::StatusOr<std::unique_ptr<KernelInterface>> GetKernel(
      const std::string& name) = 0;
  virtual absl::StatusOr<DeviceMemoryBase> GetGlobal(
      const std::string& name) = 0;
};

// Stands for its latest recording, and is complete if it has none. It may be
// recorded again, or destroyed, while recordings of it and waits for it are in
// flight.
class EventInterface {
 public:
  virtual ~EventInterface() = default;
  virtual absl::StatusOr<bool> Poll() = 0;
  virtual absl::Status Wait() = 0;
  // Both events are complete, and were made for timing.
  virtual absl::StatusOr<absl::Duration> ElapsedSince(
      EventInterface& start) = 0;
};

// Queued work must make progress without anybody waiting for it.
class StreamInterface {
 public:
  virtual ~StreamInterface() = default;

  // Copies the arguments before it returns.
  virtual absl::Status Launch(KernelInterface& kernel,
                              const LaunchDimensions& dims,
                              KernelArgs args) = 0;
  // These copy the whole of their device memory, which may be that of another
  // executor of the platform. `source` and `destination` are of one size.
  virtual absl::Status CopyToDevice(const void* source,
                                    const DeviceMemoryBase& destination) = 0;
  virtual absl::Status CopyToHost(const DeviceMemoryBase& source,
                                  void* destination) = 0;
  virtual absl::Status CopyOnDevice(const DeviceMemoryBase& source,
                                    const DeviceMemoryBase& destination) = 0;
  virtual absl::Status Fill(const DeviceMemoryBase& memory,
                            FillPattern pattern) = 0;

  virtual absl::Status Record(EventInterface& event) = 0;
  // `event` may be of another executor of the platform.
  virtual absl::Status WaitFor(EventInterface& event) = 0;
  // `function` may block. It needn't run after a fault.
  virtual absl::Status CallHost(void (*function)(void*), void* argument) = 0;

  // It may be called while another thread queues work.
  virtual absl::Status Synchronize() = 0;

  virtual void* native_handle() { return nullptr; }

  // With DeviceCapabilities::stream_capture. Any thread may ask IsCapturing.
  virtual bool IsCapturing() { return false; }
  virtual absl::Status BeginCapture();
  virtual absl::StatusOr<std::shared_ptr<CapturedWork>> EndCapture();
  // Keeps `object` alive as long as the graph being captured, and its copies.
  virtual absl::Status RetainInCapture(std::shared_ptr<const void> object);
};

// The backend's own form of a CommandList, which outlives it. Its calls come
// one at a time, and only during them may it read the list.
class CommandBufferInterface {
 public:
  virtual ~CommandBufferInterface() = default;
  // The command at `index` has new operands, a new kernel perhaps, but the same
  // kind. Earlier submissions must not see them. After any error,
  // kUnimplemented included, this object is replaced by a new one.
  virtual absl::Status Update(uint32_t index) = 0;
  // Counts as queuing work on `stream`. Submissions may overlap in time.
  // kUnimplemented has this one replayed instead.
  virtual absl::Status Submit(StreamInterface& stream) = 0;
};

// One image of a spec. In LoadImage, the bytes are the module table's own copy
// and outlive the module; they needn't be aligned or end in a NUL.
struct Image {
  std::string_view format = {};
  std::string_view bytes = {};
  std::string_view path = {};  // For messages; empty for an image in memory.
  // For source and SPIR-V, as SplitCompilerOptions gives them.
  absl::Span<const std::string> compiler_options = {};
  absl::Span<const std::string> templates = {};  // Kernels to instantiate.
  absl::Span<const HostFunction> host_functions =
      {};  // For the host's formats.
  // Where `bytes` are several units to link, in a row: the size of each.
  std::vector<size_t> unit_sizes = {};
  bool overlap = false;  // LoadOptions::overlap, if the device has it.
  // The compiler may read files that `bytes` doesn't account for, so its result
  // must not be kept.
  bool reads_unhashed_files = false;
  absl::Span<Observer* const> observers = {};  // They hear of compiles.
};

// One thing in an image that might run. A container has several.
struct ImagePart {
  std::string description = {};  // "cubin sm_90"
  std::string misfit = {};       // Why it can't run here; empty if it can.
  int rank = 0;                  // The lowest is tried first.
};

class StreamExecutorInterface {
 public:
  virtual ~StreamExecutorInterface() = default;

  virtual const DeviceDescription& description() const = 0;

  // The formats that the next two calls take.
  virtual absl::Span<const std::string_view> image_formats() const = 0;
  // Lists an image's parts, without compiling. kInvalidArgument if malformed.
  virtual absl::StatusOr<std::vector<ImagePart>> MatchImage(
      const Image& image) = 0;
  // Compiles and loads a part that fits, by its index in MatchImage's result.
  // kInvalidArgument for a malformed image or a failed compile, with the log;
  // kFailedPrecondition if it turns out not to fit.
  virtual absl::StatusOr<std::unique_ptr<ModuleInterface>> LoadImage(
      const Image& image, size_t part) = 0;

  // Aligned to 256 bytes, or kResourceExhausted. Addresses needn't be the
  // host's, but arithmetic on them must work, since they are sliced.
  virtual absl::StatusOr<void*> Allocate(uint64_t size) = 0;
  virtual void Deallocate(void* address, uint64_t size) = 0;
  virtual absl::StatusOr<void*> AllocateHost(uint64_t size) = 0;
  virtual void DeallocateHost(void* address, uint64_t size) = 0;
  virtual absl::StatusOr<MemoryUsage> GetMemoryUsage();
  // True if the driver copies `host` slowly, or out of stream order. Such
  // copies are ordered, and large ones staged through AllocateHost's memory,
  // for it.
  virtual bool IsPageable(const void* /*host*/) { return false; }
  // Whether the driver knows `address` as device memory. It is asked about
  // memory that other libraries allocated.
  virtual bool IsDeviceAddress(const void* /*address*/) { return false; }

  // With DeviceCapabilities::managed_memory and host_registration. A device
  // that is host_addressable needs none of these four.
  virtual absl::StatusOr<void*> AllocateManaged(uint64_t size);
  virtual void DeallocateManaged(void* /*address*/, uint64_t /*size*/) {}
  // Gives the address at which kernels find the memory.
  virtual absl::StatusOr<void*> RegisterHost(void* host, uint64_t size);
  virtual void UnregisterHost(void* /*host*/, uint64_t /*size*/) {}

  // `peer` is another executor of the platform, maybe of the same device.
  virtual bool CanAccessPeer(StreamExecutorInterface& /*peer*/) {
    return false;
  }
  virtual absl::Status EnablePeerAccess(StreamExecutorInterface& /*peer*/) {
    return absl::OkStatus();
  }

  virtual absl::StatusOr<std::unique_ptr<StreamInterface>> CreateStream(
      const StreamOptions& options) = 0;
  virtual absl::StatusOr<std::unique_ptr<EventInterface>> CreateEvent(
      bool timing) = 0;
  // kUnimplemented, the default, has the commands replayed on the stream.
  virtual absl::StatusOr<std::unique_ptr<CommandBufferInterface>>
  CreateCommandBuffer(const CommandList& commands);

  // The backend checks `layout` itself, since the limits are its device's.
  virtual absl::StatusOr<TensorMap> EncodeTensorMap(
      const DeviceMemoryBase& memory, const TensorLayout& layout);

  // With DeviceCapabilities::native_handles. A wrapped stream's interface is
  // destroyed with work in flight, and must then leave the native stream alone.
  virtual void* native_handle() { return nullptr; }
  virtual absl::StatusOr<std::unique_ptr<StreamInterface>> WrapStream(
      void* native_stream);
};

// A backend registers one of these with PluginRegistry, from a static
// initialiser. Making it must not open the driver.
class PlatformInterface {
 public:
  virtual ~PlatformInterface() = default;

  // In lower case.
  virtual const std::string& name() const = 0;
  // The order in which SelectExecutor looks for the best device, highest first.
  // The host's is 0, and platforms below it are opened only if there is no
  // host.
  virtual int priority() const = 0;
  // For a platform that can't run portable kernels: the formats that it takes.
  // SelectExecutorFor tries it if each module has an image in one of them.
  virtual absl::Span<const std::string_view> own_formats() const { return {}; }
  // Whether counting the devices opens a driver, which a fork then ruins.
  virtual bool has_driver() const { return true; }
  virtual bool is_plugin() const { return false; }

  // At least 1, or kUnavailable with what was looked for and what to install.
  virtual absl::StatusOr<int> DeviceCount() = 0;
  virtual absl::StatusOr<DeviceDescription> DescribeDevice(int ordinal) = 0;
  // May be called several times for one device.
  virtual absl::StatusOr<std::unique_ptr<StreamExecutorInterface>>
  CreateExecutor(int ordinal) = 0;
};

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_PLATFORM_BACKEND_STREAM_EXECUTOR_INTERFACE_H_
