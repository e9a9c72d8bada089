#include "stream_executor/tests/stand_in_cuda/driver.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "stream_executor/tests/stand_in_cuda/code.h"
#include "stream_executor/tests/stand_in_cuda/controls.h"
#include "stream_executor/tests/stand_in_cuda/graphs.h"
#include "stream_executor/tests/stand_in_cuda/streams.h"

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

struct Failure {
  std::string function;
  CUresult result;
  int64_t skip;
};

struct Given {
  std::shared_ptr<Object> object;
  const char* kind;
};

struct State {
  std::mutex mutex;
  std::multimap<std::string_view, FunctionInfo> functions;  // Of all versions.

  uintptr_t next_handle = 0x1000;
  std::unordered_map<uintptr_t, Object*> objects;
  std::map<uintptr_t, Given> given;

  std::optional<Failure> failure;
  const char* failed = nullptr;
  Controls::Hook hook = nullptr;
  void* hook_argument = nullptr;
};

// Never destroyed: streams may still run at exit.
State& TheState() {
  static auto* const state = new State;
  return *state;
}

thread_local bool in_callback = false;
thread_local bool failing = false;
thread_local const char* current_function = "queued work";

bool forked = false;
[[maybe_unused]] const int kWatchingForks =
    pthread_atfork(nullptr, nullptr, [] { forked = IsInitialized(); });

std::string_view Pose() {
  const char* pose = std::getenv("STAND_IN_CUDA_DRIVER");
  return pose == nullptr ? "13000" : pose;
}

CUresult InjectedResult(const FunctionInfo& function) {
  State& state = TheState();
  if (!state.failure) return CUDA_SUCCESS;
  const bool matches = state.failure->function.empty()
                           ? (function.flags & kBookkeeping) == 0
                           : state.failure->function == function.name;
  if (!matches || state.failure->skip-- > 0) return CUDA_SUCCESS;
  state.failed = function.name;
  const CUresult result = std::exchange(state.failure, std::nullopt)->result;
  const bool sticky = result == CUDA_ERROR_ILLEGAL_ADDRESS ||
                      result == CUDA_ERROR_LAUNCH_FAILED ||
                      result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
  if (sticky && CurrentContext() != nullptr) CurrentContext()->fault = result;
  return result;
}

class StandInControls final : public Controls {
 public:
  int64_t Calls(const char* function) override {
    const std::lock_guard lock(TheState().mutex);
    return Named(function).calls;
  }
  int64_t Live(const char* kind) override {
    const std::lock_guard lock(TheState().mutex);
    return CountObjects(kind);
  }
  int64_t ContextReferences() override {
    const std::lock_guard lock(TheState().mutex);
    return CountContextReferences();
  }
  int64_t EarlyEdges() override {
    const std::lock_guard lock(TheState().mutex);
    return CountEarlyEdges();
  }
  void Fail(const char* function, int result, int64_t skip) override {
    const std::lock_guard lock(TheState().mutex);
    if (*function != '\0') Named(function);
    TheState().failure = {function, static_cast<CUresult>(result), skip};
    TheState().failed = nullptr;
  }
  const char* StopFailing() override {
    const std::lock_guard lock(TheState().mutex);
    TheState().failure.reset();
    return std::exchange(TheState().failed, nullptr);
  }
  void SetHook(Hook hook, void* argument) override {
    const std::lock_guard lock(TheState().mutex);
    TheState().hook = hook;
    TheState().hook_argument = argument;
  }

  void AddTwin(const char* image, size_t image_size, const char* twin,
               size_t twin_size) override {
    const std::lock_guard lock(TheState().mutex);
    stand_in_cuda::AddTwin({image, image_size}, {twin, twin_size});
  }

 private:
  static FunctionInfo& Named(const char* function) {
    const auto found = TheState().functions.find(function);
    if (found == TheState().functions.end())
      Violation(std::string("a test named the unknown function ") + function);
    return found->second;
  }
};

}  // namespace

void Violation(std::string_view message) {
  std::fprintf(stderr, "stand-in CUDA driver, in %s: %.*s\n", current_function,
               static_cast<int>(message.size()), message.data());
  std::abort();
}

int DriverVersion() { return std::atoi(Pose().data()); }

FunctionInfo& AddFunction(const FunctionInfo& function) {
  return TheState().functions.emplace(function.name, function)->second;
}

CUresult Dispatch(FunctionInfo& function, absl::FunctionRef<CUresult()> body) {
  current_function = function.name;
  if (in_callback) Violation("a host function called the driver");
  if (forked) Violation("the driver was called after fork");
  State& state = TheState();
  const std::lock_guard lock(state.mutex);
  ++function.calls;
  if (const Controls::Hook hook = state.hook) {
    void* const argument = state.hook_argument;
    Unlocked([&] { hook(function.name, argument); });
  }
  if ((function.flags & kBeforeInit) == 0 && !IsInitialized())
    return CUDA_ERROR_NOT_INITIALIZED;

  CUresult result = InjectedResult(function);
  if ((function.flags & kInContext) != 0) {
    const Context* context = CurrentContext();
    if (context == nullptr) Violation("no context is current");
    if (context->references == 0) Violation("the context has been released");
    if (result == CUDA_SUCCESS) result = context->fault;
  }
  if (result == CUDA_SUCCESS && (function.flags & kUnsafe) != 0)
    result = CheckUnsafeCall();
  failing = result != CUDA_SUCCESS;
  if (!failing) return body();
  if ((function.flags & kDestroys) != 0) body();
  return result;
}

bool IsFailing() { return failing; }

void Await(std::condition_variable_any& changed,
           absl::FunctionRef<bool()> done) {
  changed.wait(TheState().mutex, done);
}

void Locked(absl::FunctionRef<void()> body) {
  const std::lock_guard lock(TheState().mutex);
  body();
}

void Unlocked(absl::FunctionRef<void()> body) {
  TheState().mutex.unlock();
  body();
  TheState().mutex.lock();
}

void CallBack(CUhostFn function, void* argument) {
  in_callback = true;
  function(argument);
  in_callback = false;
}

Object::~Object() { TheState().objects.erase(handle); }

uintptr_t Lend(Object& object) {
  if (object.handle != 0) return object.handle;
  object.handle = TheState().next_handle += 16;
  object.context = CurrentContext();
  TheState().objects[object.handle] = &object;
  return object.handle;
}

uintptr_t Give(std::shared_ptr<Object> object, const char* kind) {
  const uintptr_t handle = Lend(*object);
  TheState().given[handle] = {std::move(object), kind};
  return handle;
}

Object* FindObject(uintptr_t handle) {
  const auto found = TheState().objects.find(handle);
  return found == TheState().objects.end() ? nullptr : found->second;
}

void Destroy(Object& object) {
  TheState().objects.erase(object.handle);
  if (TheState().given.extract(object.handle).empty())
    Violation("the caller destroyed what it doesn't own");
}

int64_t CountObjects(std::string_view kind) {
  int64_t count = 0;
  for (const auto& [handle, given] : TheState().given)
    count += kind.empty() || kind == given.kind ? 1 : 0;
  return count;
}

void DestroyAll(const Context& context) {
  for (const auto& [handle, given] : std::map(TheState().given)) {
    if (given.object->context != &context) continue;
    if (context.fault == CUDA_SUCCESS)
      Violation(std::string("a leak: the context still has a ") + given.kind);
    Destroy(*given.object);
  }
}

Controls* stand_in_cuda_controls() {
  static StandInControls controls;
  return &controls;
}

extern "C" CUresult cuDriverGetVersion(int* version) {
  if (Pose() == "stub") return CUDA_ERROR_STUB_LIBRARY;
  *version = DriverVersion();
  return CUDA_SUCCESS;
}

// A function is found only at the version of its own typedef.
extern "C" CUresult cuGetProcAddress_v2(const char* name, void** address,
                                        int version, cuuint64_t /*flags*/,
                                        CUdriverProcAddressQueryResult* query) {
  if (Pose() == "stub") return CUDA_ERROR_STUB_LIBRARY;
  if (version > DriverVersion()) return CUDA_ERROR_INVALID_VALUE;
  *address = nullptr;
  for (auto [each, end] = TheState().functions.equal_range(name); each != end;
       ++each) {
    if (each->second.version == version) *address = each->second.address;
  }
  const bool exists = *address != nullptr;
  if (query != nullptr) {
    *query = exists ? CU_GET_PROC_ADDRESS_SUCCESS
                    : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}

}  // namespace stream_executor::inline v1::stand_in_cuda
