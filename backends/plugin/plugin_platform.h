// Makes a platform of a plugin's table of entries.

#ifndef STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_PLATFORM_H_
#define STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_PLATFORM_H_

#include <memory>

#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/plugin/plugin_abi.h"

namespace stream_executor::inline v1::plugin {

// Fails as ReadTable does. The platform must outlive its executors.
absl::StatusOr<std::unique_ptr<internal::PlatformInterface>> AdaptPlugin(
    const SePlugin* table);

}  // namespace stream_executor::inline v1::plugin

#endif  // STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_PLATFORM_H_
