#include <gtest/gtest.h>

#include <string_view>
#include <tuple>
#include <type_traits>

#include "stream_executor/backends/opencl/opencl_driver.h"
#include "stream_executor/platform/plugin_registry.h"
#include "stream_executor/tests/failure_points/wrapped_failures.h"

namespace stream_executor::inline v1::failure_points {
namespace {

using opencl::OpenClApi;

WrappedFailures failures;

// A function that gives an object takes the place for its error last.
template <typename Result, typename... Args>
Result Fail(Args... args) {
  const auto last = std::get<sizeof...(Args) - 1>(std::tuple(args...));
  if constexpr (std::is_same_v<Result, cl_int>) {
    return CL_OUT_OF_HOST_MEMORY;
  } else if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
    if (last != nullptr) *last = CL_OUT_OF_HOST_MEMORY;
  }
  return Result();
}

template <typename T>
int EventsGivenBy(T argument) {
  if constexpr (std::is_same_v<T, cl_event*>) return argument != nullptr;
  return 0;
}

template <auto kMember, typename Result, typename... Args>
void Wrap(gpu::Function<Result (*)(Args...)>& function) {
  static const auto real = function;
  static const std::string_view name = function.name;
  static const bool releases =
      name.starts_with("clRelease") || name == "clSVMFree";
  static const bool makes = name.starts_with("clCreate") ||
                            name.starts_with("clRetain") ||
                            name == "clSVMAlloc";
  if (!real) return;
  function.pointer = [](Args... args) -> Result {
    if (releases) failures.Count(-1);
    if constexpr (std::is_void_v<Result>) {
      real.pointer(args...);
    } else {
      if (!releases && failures.Fails(real.name)) return Fail<Result>(args...);
      const Result result = real.pointer(args...);
      // Success is a zero code, or an object that isn't null.
      if ((result == Result()) == std::is_same_v<Result, cl_int>)
        failures.Count((makes ? 1 : 0) + (EventsGivenBy(args) + ...));
      return result;
    }
  };
}

TEST(OpenCl, SurvivesAnErrorAtEveryCall) {
  const absl::StatusOr<const OpenClApi*> opened = opencl::OpenOpenClDriver();
  ASSERT_EQ(opened.status(), absl::OkStatus());
  auto& api = const_cast<OpenClApi&>(**opened);
#define WRAP(name, version) Wrap<&OpenClApi::name>(api.name);
  SE_OPENCL_FUNCTIONS(WRAP)
#undef WRAP
  TryEveryPoint(**PluginRegistry::Global().PlatformWithName("opencl"), failures,
                {.name = "out of host memory"});
}

}  // namespace
}  // namespace stream_executor::inline v1::failure_points
