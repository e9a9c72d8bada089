// Stands in front of each HIP function that the backend calls, to count the
// calls and their handles, and to fail the one that a test names. Faults and
// the thread's last error last as long as they do in HIP 7.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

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

bool Releases(std::string_view name) {
  return HandlesMadeBy(name) < 0 ||
         IsOneOf(name, {"hipStreamEndCapture", "hipUserObjectRelease",
                        "hipGraphDestroyNode"});
}

bool CanFail(std::string_view name) {
  return !IsOneOf(
      name, {"hipGetErrorName", "hipGetErrorString", "hipGetLastError",
             "hipGetDevice", "hipSetDevice",
             "hipThreadExchangeStreamCaptureMode", "hipGetStreamDeviceId"});
}

class Interceptor {
 public:
  explicit Interceptor(const char* name)
      : name_(name),
        real_(FindInHip<AnyFunction>(name)),
        handles_(HandlesMadeBy(name)),
        releases_(Releases(name)),
        can_fail_(CanFail(name)) {}

  Word Call(SE_WORDS(Word)) const {
    // HIP also calls its own exported functions.
    static thread_local bool inside = false;
    static thread_local int last_error = hipSuccess;
    if (inside) return real_(SE_WORDS());
    const bool fails = Fails();
    Word result = hipSuccess;
    if (!fails || releases_) {
      inside = true;
      // A faulted device has stopped, so its work holds nothing.
      if (fails && counters_.faulted)
        FindInHip<AnyFunction>("hipDeviceSynchronize")(SE_WORDS());
      result = real_(SE_WORDS());
      inside = false;
      if (static_cast<int>(result) == hipSuccess) NoteSuccess(a);
    }
    if (name_ == "hipGetLastError")
      return std::exchange(last_error, hipSuccess);
    if (fails) result = counters_.fail_with;
    const auto error = static_cast<int>(result);
    if (can_fail_ && error != hipSuccess && error != hipErrorNotReady)
      last_error = error;
    return result;
  }

 private:
  bool Fails() const {
    if (!can_fail_) return counters_.faulted && name_ == "hipGetDevice";
    if (++counters_.calls != counters_.fail_call) return counters_.faulted;
    counters_.failed_function = name_.data();
    counters_.faulted = counters_.fail_as_fault.load();
    return true;
  }

  void NoteSuccess(Word first_argument) const {
    counters_.live_handles += handles_;
    if (name_ == "hipGraphLaunch") ++counters_.graph_launches;
    if (name_ == "hipRuntimeGetVersion" && counters_.runtime_version != 0)
      *reinterpret_cast<int*>(first_argument) = counters_.runtime_version;
  }

  Counters& counters_ = simulated_amd_counters;
  std::string_view name_;
  AnyFunction real_;
  int handles_;
  bool releases_;
  bool can_fail_;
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
