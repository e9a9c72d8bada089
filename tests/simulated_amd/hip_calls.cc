// Stands in front of each HIP function that the backend calls, to count the
// calls and their handles, and to fail the one that a test names.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "stream_executor/backends/rocm/rocm_driver.h"
#include "stream_executor/tests/simulated_amd/counters.h"
#include "stream_executor/tests/simulated_amd/hip_runtime.h"

namespace stream_executor::inline v1::simulated_amd {
namespace {

// Each function takes at most 11 integers and pointers, and returns one. So on
// x86-64, one signature passes on the arguments of them all.
using Word = uintptr_t;
#define SE_WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k
using AnyFunction = Word (*)(SE_WORDS(Word));

bool IsOneOf(std::string_view name,
             std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

int HandlesMadeBy(std::string_view name) {
  if (IsOneOf(name, {"hipMalloc", "hipHostMalloc", "hipModuleLoadData",
                     "hipStreamCreateWithPriority", "hipEventCreateWithFlags",
                     "hipGraphCreate", "hipStreamEndCapture",
                     "hipGraphInstantiateWithFlags"}))
    return 1;
  if (IsOneOf(name,
              {"hipFree", "hipHostFree", "hipModuleUnload", "hipStreamDestroy",
               "hipEventDestroy", "hipGraphDestroy", "hipGraphExecDestroy"}))
    return -1;
  return 0;
}

// A caller has no way to recover from a failure of these.
bool MustRun(std::string_view name) {
  return HandlesMadeBy(name) < 0 ||
         IsOneOf(name, {"hipGetErrorName", "hipGetErrorString", "hipGetDevice",
                        "hipSetDevice", "hipThreadExchangeStreamCaptureMode",
                        "hipGetStreamDeviceId", "hipStreamEndCapture",
                        "hipUserObjectRelease", "hipGraphDestroyNode"});
}

class Interceptor {
 public:
  explicit Interceptor(const char* name)
      : name_(name),
        real_(FindInHip<AnyFunction>(name)),
        handles_(HandlesMadeBy(name)),
        must_run_(MustRun(name)) {}

  Word Call(SE_WORDS(Word)) const {
    // HIP also calls its own exported functions.
    static thread_local bool inside = false;
    if (inside) return real_(SE_WORDS());
    Counters& counters = simulated_amd_counters;
    if (!must_run_ && ++counters.calls == counters.fail_call) {
      counters.failed_function = name_.data();
      return counters.fail_with;
    }
    inside = true;
    const Word result = real_(SE_WORDS());
    inside = false;
    if (static_cast<int>(result) != hipSuccess) return result;
    counters.live_handles += handles_;
    if (name_ == "hipGraphLaunch") ++counters.graph_launches;
    if (name_ == "hipRuntimeGetVersion" && counters.runtime_version != 0)
      *reinterpret_cast<int*>(a) = counters.runtime_version;
    return result;
  }

 private:
  std::string_view name_;
  AnyFunction real_;
  int handles_;
  bool must_run_;
};

}  // namespace

#define SE_INTERCEPT(member, symbol)                   \
  Word Intercept##member(SE_WORDS(Word)) asm(#symbol); \
  Word Intercept##member(SE_WORDS(Word)) {             \
    static const Interceptor interceptor(#symbol);     \
    return interceptor.Call(SE_WORDS());               \
  }
SE_HIP_FUNCTIONS(SE_INTERCEPT)

}  // namespace stream_executor::inline v1::simulated_amd
