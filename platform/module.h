// Handles to loaded modules. docs/modules.md gives the rules for sharing,
// counting and unloading.

#ifndef STREAM_EXECUTOR_PLATFORM_MODULE_H_
#define STREAM_EXECUTOR_PLATFORM_MODULE_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace stream_executor::inline v1 {

class StreamExecutor;

// Names a loaded module. No two modules of a process ever have the same id.
class ModuleHandle {
 public:
  constexpr ModuleHandle() = default;
  // For the library. Not a stable interface.
  constexpr ModuleHandle(uint64_t id, const void* owner)
      : id_(id), owner_(owner) {}

  uint64_t id() const { return id_; }
  // Stands for the executor that loaded the module.
  const void* owner() const { return owner_; }
  explicit operator bool() const { return id_ != 0; }
  friend bool operator==(ModuleHandle, ModuleHandle) = default;

 private:
  uint64_t id_ = 0;
  const void* owner_ = nullptr;
};

// Holds one LoadModule reference and gives it back when destroyed.
//
//   ScopedModuleHandle module(executor, handle);
//
// Thread-compatible. `executor` must outlive it.
class ScopedModuleHandle {
 public:
  ScopedModuleHandle() = default;
  ScopedModuleHandle(StreamExecutor* executor, ModuleHandle handle)
      : executor_(executor), handle_(handle) {}
  ScopedModuleHandle(ScopedModuleHandle&& other) noexcept
      : executor_(other.executor_), handle_(other.Release()) {}
  ScopedModuleHandle& operator=(ScopedModuleHandle&& other) noexcept {
    ScopedModuleHandle taken(std::move(other));
    std::swap(executor_, taken.executor_);
    std::swap(handle_, taken.handle_);
    return *this;
  }
  ~ScopedModuleHandle();

  ModuleHandle get() const { return handle_; }
  // Hands the reference to the caller, who must unload it.
  [[nodiscard]] ModuleHandle Release() { return std::exchange(handle_, {}); }

 private:
  StreamExecutor* executor_ = nullptr;
  ModuleHandle handle_;
};

struct LoadOptions {
  // Gives a stateful module globals that no other load shares.
  bool private_instance = false;
  // Rewrites the kernels so that, in a command buffer, each may start while the
  // one before it drains. Results are the same. It needs PTX and
  // DeviceCapabilities::kernel_overlap, and is otherwise ignored.
  bool overlap = false;
};

// Which image of a spec was loaded, and what it holds.
struct ModuleInfo {
  size_t image_index = 0;   // In the spec that first loaded it.
  std::string format = {};  // Of that image: "fatbin".
  std::string chosen = {};  // The part that runs: "cubin sm_90".
  bool stateful = true;
  std::vector<std::string> kernels = {};  // Mangled names.
  std::vector<std::string> globals = {};
};

struct ModuleStatistics {
  uint64_t live_modules = 0;    // With a reference.
  uint64_t cached_modules = 0;  // Stateless, kept after their last reference.
  uint64_t references = 0;      // Of loads, kernels and command buffers.
  // Since the start.
  uint64_t driver_loads = 0;
  uint64_t shared_loads = 0;  // Served by a module that was loaded already.
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_PLATFORM_MODULE_H_
