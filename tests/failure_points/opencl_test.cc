#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <initializer_list>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>

#include "absl/strings/match.h"
#include "stream_executor/backends/opencl/opencl_driver.h"
#include "stream_executor/platform/stream_executor.h"
#include "stream_executor/tests/failure_points/wrapped_failures.h"

namespace stream_executor::inline v1::failure_points {
namespace {

using opencl::OpenClApi;

// What happens at the chosen call. The last two are ways in which a driver may
// act once a command has been terminated, and last as long as the context.
enum class Mode {
  kOneCallFails,
  kCommandsFail,   // Their events say so, and all other calls succeed.
  kContextIsLost,  // Every call fails.
};

constexpr cl_int kFault = CL_OUT_OF_RESOURCES;

WrappedFailures failures;
std::atomic<Mode> mode = Mode::kOneCallFails;
std::atomic<bool> faulted = false;

bool IsOneOf(std::string_view name,
             std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// The error for a call to give, or CL_SUCCESS.
cl_int ErrorOf(const char* function) {
  if (mode == Mode::kOneCallFails)
    return failures.Fails(function) ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
  // The first has no context to fault in, and the second no error code.
  if (IsOneOf(function, {"clCreateContext", "clSVMAlloc"})) return CL_SUCCESS;
  if (failures.Fails(function)) faulted = true;
  return faulted && mode == Mode::kContextIsLost ? kFault : CL_SUCCESS;
}

// A function that gives an object takes the place for its error last.
template <typename Result, typename... Args>
Result Fail(cl_int error, Args... args) {
  const auto last = std::get<sizeof...(Args) - 1>(std::tuple(args...));
  if constexpr (std::is_same_v<Result, cl_int>) {
    return error;
  } else if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
    if (last != nullptr) *last = error;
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
  // A fault would end the work in flight. Here that work has to finish.
  static const bool ends_work = IsOneOf(
      name, {"clFlush", "clFinish", "clWaitForEvents", "clSetUserEventStatus"});
  if (!real) return;
  function.pointer = [](Args... args) -> Result {
    if (releases) failures.Count(-1);
    if constexpr (std::is_void_v<Result>) {
      real.pointer(args...);
    } else {
      const cl_int error = ErrorOf(real.name);
      if (name == "clReleaseContext") faulted = false;
      if (error != CL_SUCCESS) {
        // A release that fails still releases, so it mustn't be tried again.
        if (releases || (ends_work && error == kFault)) real.pointer(args...);
        return Fail<Result>(error, args...);
      }
      const Result result = real.pointer(args...);
      // Success is a zero code, or an object that isn't null.
      if ((result == Result()) == std::is_same_v<Result, cl_int>)
        failures.Count((makes ? 1 : 0) + (EventsGivenBy(args) + ...));
      return result;
    }
  };
}

// After a fault, a command that has ended has a negative status.
void FailEndedCommands(OpenClApi& api) {
  static const OpenClApi real = api;
  api.WaitForEvents.pointer = [](cl_uint count, const cl_event* events) {
    const cl_int result = real.WaitForEvents.pointer(count, events);
    return faulted ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : result;
  };
  api.GetEventInfo.pointer = [](cl_event event, cl_event_info name, size_t size,
                                void* value, size_t* needed) {
    const cl_int result =
        real.GetEventInfo.pointer(event, name, size, value, needed);
    auto* state = static_cast<cl_int*>(value);
    if (faulted && name == CL_EVENT_COMMAND_EXECUTION_STATUS &&
        *state == CL_COMPLETE)
      *state = kFault;
    return result;
  };
}

class OpenCl : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const absl::StatusOr<const OpenClApi*> opened = opencl::OpenOpenClDriver();
    ASSERT_EQ(opened.status(), absl::OkStatus());
    auto& api = const_cast<OpenClApi&>(**opened);
    FailEndedCommands(api);
#define WRAP(name, version) Wrap<&OpenClApi::name>(api.name);
    SE_OPENCL_FUNCTIONS(WRAP)
#undef WRAP
  }

  void Try(Mode how, const Options& options) {
    mode = how;
    TryEveryPoint(platform_, failures, options);
  }

  Platform& platform_ = **PluginRegistry::Global().PlatformWithName("opencl");
};

TEST_F(OpenCl, SurvivesAnErrorAtEveryCall) {
  Try(Mode::kOneCallFails, {.name = "out of host memory"});
}

TEST_F(OpenCl, ReportsCommandsThatFailFromEveryCall) {
  Try(Mode::kCommandsFail,
      {.name = "failed commands", .sticky_cause = "CL_OUT_OF_RESOURCES"});
}

TEST_F(OpenCl, ReportsAContextThatIsLostAtEveryCall) {
  Try(Mode::kContextIsLost,
      {.name = "lost context", .sticky_cause = "CL_OUT_OF_RESOURCES"});
}

// Here the driver itself ends the commands.
TEST_F(OpenCl, CommandWithANegativeStatusWakesEveryWaiterWithIt) {
  const auto executor = platform_.CreateExecutor(0).value();
  const auto stream = executor->CreateStream().value();
  const auto event = executor->CreateEvent().value();
  const opencl::Driver driver(**opencl::OpenOpenClDriver(), nullptr);
  const auto owned =
      driver.Create(&OpenClApi::CreateUserEvent,
                    static_cast<cl_context>(executor->native_handle().value()));
  const cl_event gate = owned.value().get();
  ASSERT_EQ(driver.Call(
                &OpenClApi::EnqueueBarrierWithWaitList,
                static_cast<cl_command_queue>(stream->native_handle().value()),
                1U, &gate, nullptr),
            absl::OkStatus());
  EXPECT_EQ(stream->RecordEvent(*event), absl::OkStatus());
  absl::Status of_other_thread;
  std::thread other([&] { of_other_thread = event->Wait(); });
  EXPECT_EQ(driver.Call(&OpenClApi::SetUserEventStatus, gate, kFault),
            absl::OkStatus());
  const absl::Status fault = event->Wait();
  other.join();
  EXPECT_TRUE(absl::StrContains(fault.message(), "a queued command failed"))
      << fault;
  EXPECT_EQ(of_other_thread, fault);
  EXPECT_EQ(stream->BlockHostUntilDone(), fault);
  EXPECT_EQ(executor->CreateStream().status(), fault);
}

}  // namespace
}  // namespace stream_executor::inline v1::failure_points
