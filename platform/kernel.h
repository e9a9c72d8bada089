// A loaded kernel, from StreamExecutor::GetKernel. It keeps its module's code
// and state alive, and may be destroyed while its launches are in flight.
// Thread-safe. Its executor must outlive it.

#ifndef STREAM_EXECUTOR_PLATFORM_KERNEL_H_
#define STREAM_EXECUTOR_PLATFORM_KERNEL_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "stream_executor/platform/kernel_args.h"
#include "stream_executor/platform/kernel_metadata.h"
#include "stream_executor/platform/launch_dimensions.h"
#include "stream_executor/platform/module.h"

namespace stream_executor::inline v1 {

class Kernel;
class StreamExecutor;
namespace internal {
class KernelState;
struct Access;
absl::Status CheckSignature(const Kernel* kernel, KernelArgs types);
}  // namespace internal

class Kernel final {
 public:
  ~Kernel();

  StreamExecutor* parent() const { return parent_; }
  // As the image has it, so mangled for C++.
  const std::string& name() const;
  std::string demangled_name() const;
  const KernelMetadata& metadata() const;
  // Good for GetSymbol and GetModuleInfo while the kernel is loaded.
  ModuleHandle module() const;

  // How many blocks of this shape one core runs at once.
  absl::StatusOr<int> MaxActiveBlocksPerCore(ThreadDim threads,
                                             uint64_t shared_bytes = 0) const;

  // The CUfunction, hipFunction_t or cl_kernel, which the kernel still owns.
  absl::StatusOr<void*> native_handle() const;

 private:
  friend class StreamExecutor;
  friend struct internal::Access;
  Kernel(StreamExecutor* parent, std::unique_ptr<internal::KernelState> state);

  StreamExecutor* parent_;
  std::unique_ptr<internal::KernelState> state_;
};

using KernelBase = Kernel;

// A kernel whose launches are checked, and their arguments converted, at
// compile time.
//
//   using Saxpy = TypedKernel<float, DeviceMemory<const float>,
//                             DeviceMemory<float>, int>;
//   Saxpy saxpy = *Saxpy::Create(executor->GetKernel(module, "saxpy"));
//   stream->Launch(ThreadDim(256), BlockDim(blocks), saxpy, 2, x, y, n);
template <typename... Params>
class TypedKernel {
 public:
  // Passes on an error, and fails if `Params` don't match the signature.
  static absl::StatusOr<TypedKernel> Create(
      absl::StatusOr<std::unique_ptr<Kernel>> kernel) {
    if (!kernel.ok()) return kernel.status();
    const std::array<KernelArgType, sizeof...(Params)> types = {
        internal::ArgType<Params>()...};
    absl::Status status = internal::CheckSignature(
        kernel->get(), KernelArgs(nullptr, types.data(), types.size()));
    if (!status.ok()) return status;
    return TypedKernel(*std::move(kernel));
  }

  Kernel& operator*() const { return *kernel_; }
  Kernel* operator->() const { return kernel_.get(); }

 private:
  explicit TypedKernel(std::unique_ptr<Kernel> kernel)
      : kernel_(std::move(kernel)) {}

  std::unique_ptr<Kernel> kernel_;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_KERNEL_H_
