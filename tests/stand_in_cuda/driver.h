// The stand-in driver's frame: how its functions are defined, its contexts, and
// the table of handles.
//
// One lock guards everything. Driver functions and queued work start with it
// held, and give it up only through Await and Unlocked.

#ifndef STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_DRIVER_H_
#define STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_DRIVER_H_

#include <cuda.h>
#include <cudaTypedefs.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "stream_executor/platform/images/cuda_target.h"

// Defines cuNAME, which must have the type of that version's typedef.
#define DRIVER_FUNCTION(name, version, flags, ...)                             \
  CUresult name(__VA_ARGS__);                                                  \
  [[maybe_unused]] const bool k##name =                                        \
      Entry<PFN_cu##name##_v##version, name>::Add("cu" #name, version, flags); \
  CUresult name(__VA_ARGS__)

#define CHECK_RESULT(...)                                              \
  do {                                                                 \
    if (const CUresult failed = (__VA_ARGS__); failed != CUDA_SUCCESS) \
      return failed;                                                   \
  } while (false)

namespace stream_executor::inline v1::stand_in_cuda {

// Ends the process, for what a real driver would punish now and then.
[[noreturn]] void Violation(std::string_view message);

// As cuDriverGetVersion gives it.
int DriverVersion();

// Functions.

enum Flags : unsigned {
  kAnyContext = 0,
  kInContext = 1,    // One must be current, and its fault is the result.
  kUnsafe = 2,       // Breaks captures, unless the thread's mode allows it.
  kDestroys = 4,     // Does its job even when it fails.
  kBookkeeping = 8,  // Fails only when asked to by name.
  kBeforeInit = 16,
};

struct FunctionInfo {
  const char* name;
  int version;
  unsigned flags;
  void* address;
  int64_t calls = 0;
};

FunctionInfo& AddFunction(const FunctionInfo& function);
CUresult Dispatch(FunctionInfo& function, absl::FunctionRef<CUresult()> body);

// Whether the running function is one of kDestroys, and has failed already.
bool IsFailing();

template <typename Pointer, Pointer kBody>
struct Entry;
template <typename... Args, CUresult (*kBody)(Args...)>
struct Entry<CUresult (*)(Args...), kBody> {
  static bool Add(const char* name, int version, unsigned flags) {
    info = &AddFunction({name, version, flags, reinterpret_cast<void*>(Call)});
    return true;
  }
  static CUresult Call(Args... args) {
    return Dispatch(*info, [&] { return kBody(args...); });
  }
  static inline FunctionInfo* info = nullptr;
};

// The lock.

// Waits until `done`, which is tested again after each notification.
void Await(std::condition_variable_any& changed,
           absl::FunctionRef<bool()> done);
void Locked(absl::FunctionRef<void()> body);
void Unlocked(absl::FunctionRef<void()> body);
// Runs a caller's function, which may make no driver call.
void CallBack(CUhostFn function, void* argument);

// Contexts.

struct Stream;

// A device and its primary context.
struct Context {
  images::CudaTarget target;
  int references = 0;
  CUresult fault = CUDA_SUCCESS;
  uint64_t allocated_bytes = 0;
  std::set<const Context*> peers = {};
  std::shared_ptr<Stream> legacy_stream = {};
};

bool IsInitialized();
// Null if the thread has none.
Context* CurrentContext();
Context& ContextOf(CUcontext handle);
int64_t CountContextReferences();

// Handles. None is ever used again, so a stale one is noticed.

struct Object : std::enable_shared_from_this<Object> {
  virtual ~Object();

  uintptr_t handle = 0;
  Context* context = nullptr;  // Where it was given its handle.
};

// Gives a handle to an object that lives as long as its other owners.
uintptr_t Lend(Object& object);
// Gives a handle that the caller must destroy.
uintptr_t Give(std::shared_ptr<Object> object, const char* kind);
Object* FindObject(uintptr_t handle);
void Destroy(Object& object);
int64_t CountObjects(std::string_view kind);
// Destroys what is left in a context. That is a leak, unless it has faulted.
void DestroyAll(const Context& context);

template <typename Handle, typename T>
void Give(Handle* handle, std::shared_ptr<T> object) {
  *handle = reinterpret_cast<Handle>(Give(std::move(object), T::kKind));
}

// The object of a handle, in any context.
template <typename T, typename Handle>
std::shared_ptr<T> GetAny(Handle handle) {
  auto* object =
      dynamic_cast<T*>(FindObject(reinterpret_cast<uintptr_t>(handle)));
  if (object == nullptr) {
    Violation(std::string("a ") + T::kKind +
              " was used after it was destroyed or unloaded, or isn't one");
  }
  return {object->shared_from_this(), object};
}

// The same, in the current context.
template <typename T, typename Handle>
std::shared_ptr<T> Get(Handle handle) {
  std::shared_ptr<T> object = GetAny<T>(handle);
  if (object->context != CurrentContext())
    Violation(std::string("a ") + T::kKind + " was used in the wrong context");
  return object;
}

// What a stream or a graph node does. An error is a fault of the context.
using Work = std::function<CUresult()>;

}  // namespace stream_executor::inline v1::stand_in_cuda

#endif  // STREAM_EXECUTOR_TESTS_STAND_IN_CUDA_DRIVER_H_
