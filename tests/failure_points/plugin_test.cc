#include <gtest/gtest.h>

#include <atomic>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "stream_executor/backends/plugin/boundary.h"
#include "stream_executor/backends/plugin/plugin_platform.h"
#include "stream_executor/tests/failure_points/wrapped_failures.h"

namespace stream_executor::inline v1::failure_points {
namespace {

WrappedFailures failures;
int32_t failure_code = SE_INTERNAL;
// From a fault until the device is closed.
std::atomic<bool> faulted = false;

constexpr char kFault[] = "the device caught fire";

SeError* NewFault() {
  return plugin::Library().new_error(SE_DEVICE_FAULT, "%s", kFault);
}

// As the ABI asks: each wait and poll gives the fault, once its work has
// stopped. Other calls go on working, so the library must remember it.
template <typename... Args>
SeError* CallOnFaultedDevice(std::string_view name, SeError* (*real)(Args...),
                             Args... args) {
  SeError* error = real(args...);
  if (error != nullptr) return error;
  if constexpr (std::is_same_v<decltype(real),
                               decltype(SePlugin::poll_event)>) {
    if (*std::get<1>(std::tuple(args...)) != 0) return NewFault();
  }
  return name.starts_with("synchronize") ? NewFault() : nullptr;
}

// `kChange` is the number of objects that the entry makes.
template <auto kEntry, int kChange, typename Result, typename... Args>
void Wrap(Result (*&entry)(Args...), const char* entry_name) {
  static const auto real = entry;
  static const char* const name = entry_name;
  static const std::string_view text = name;
  if (real == nullptr) return;
  entry = [](Args... args) -> Result {
    if constexpr (std::is_void_v<Result>) {
      real(args...);
      failures.Count(kChange);
      if (text == "close_device") faulted = false;
    } else {
      if (failures.Fails(name)) {
        if (failure_code != SE_DEVICE_FAULT)
          return plugin::Library().new_error(failure_code, "%s broke", name);
        faulted = text != "describe_device" && text != "open_device";
        if (!text.starts_with("synchronize") && text != "poll_event")
          return NewFault();
      }
      SeError* error =
          faulted ? CallOnFaultedDevice(text, real, args...) : real(args...);
      if (error == nullptr) failures.Count(kChange);
      return error;
    }
  };
}

SePlugin WithFailures(SePlugin table) {
#define WRAP(entry, change) Wrap<&SePlugin::entry, change>(table.entry, #entry)
  WRAP(describe_device, 0);
  WRAP(open_device, 1);
  WRAP(close_device, -1);
  WRAP(allocate, 1);
  WRAP(deallocate, -1);
  WRAP(load_module, 1);
  WRAP(unload_module, -1);
  WRAP(get_kernel, 0);
  WRAP(get_global, 0);
  WRAP(create_stream, 1);
  WRAP(destroy_stream, -1);
  WRAP(synchronize, 0);
  WRAP(launch, 0);
  WRAP(copy_to_device, 0);
  WRAP(copy_to_host, 0);
  WRAP(copy_on_device, 0);
  WRAP(fill, 0);
  WRAP(call_host, 0);
  WRAP(record_event, 0);
  WRAP(wait_for_event, 0);
  WRAP(create_event, 1);
  WRAP(destroy_event, -1);
  WRAP(poll_event, 0);
  WRAP(synchronize_event, 0);
  WRAP(elapsed_time, 0);
  WRAP(memory_usage, 0);
#undef WRAP
  return table;
}

void Try(int32_t code, const Options& options) {
  static const SePlugin table =
      WithFailures(*se_plugin_init(&plugin::Library()));
  auto backend = plugin::AdaptPlugin(&table);
  ASSERT_EQ(backend.status(), absl::OkStatus());
  Platform platform(*std::move(backend));
  failure_code = code;
  TryEveryPoint(platform, failures, options);
}

TEST(Plugin, SurvivesAnErrorAtEveryCall) {
  Try(SE_INTERNAL, {.name = "internal error"});
}

TEST(Plugin, SurvivesRunningOutOfMemoryAtEveryCall) {
  Try(SE_RESOURCE_EXHAUSTED, {.name = "out of memory"});
}

TEST(Plugin, ReportsAFaultAtEveryCall) {
  Try(SE_DEVICE_FAULT, {.name = "device fault", .sticky_cause = kFault});
}

}  // namespace
}  // namespace stream_executor::inline v1::failure_points
