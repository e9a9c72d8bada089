#include <gtest/gtest.h>

#include <type_traits>

#include "stream_executor/platform/plugin/internal/boundary.h"
#include "stream_executor/platform/plugin/internal/plugin_platform.h"
#include "stream_executor/tests/failure_points/wrapped_failures.h"

namespace stream_executor::inline v1::failure_points {
namespace {

WrappedFailures failures;

// `kChange` is the number of objects that the entry makes.
template <auto kEntry, int kChange, typename Result, typename... Args>
void Wrap(Result (*&entry)(Args...), const char* entry_name) {
  static const auto real = entry;
  static const char* const name = entry_name;
  if (real == nullptr) return;
  entry = [](Args... args) -> Result {
    if constexpr (std::is_void_v<Result>) {
      real(args...);
      failures.Count(kChange);
    } else {
      if (failures.Fails(name))
        return plugin::Library().new_error(SE_INTERNAL, "%s broke", name);
      SeError* error = real(args...);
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

TEST(Plugin, SurvivesAnErrorAtEveryCall) {
  static const SePlugin table =
      WithFailures(*se_plugin_init(&plugin::Library()));
  auto backend = plugin::AdaptPlugin(&table);
  ASSERT_EQ(backend.status(), absl::OkStatus());
  Platform platform(*std::move(backend));
  TryEveryPoint(platform, failures, {.name = "internal error"});
}

}  // namespace
}  // namespace stream_executor::inline v1::failure_points
