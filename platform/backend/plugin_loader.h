// Finds plugins' files, and opens them. Thread-safe. It is defined in
// backends/plugin, so that the core needs none of its headers.

#ifndef STREAM_EXECUTOR_PLATFORM_BACKEND_PLUGIN_LOADER_H_
#define STREAM_EXECUTOR_PLATFORM_BACKEND_PLUGIN_LOADER_H_

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "stream_executor/platform/backend/stream_executor_interface.h"

namespace stream_executor::inline v1::plugin {

using AddPlatform = absl::FunctionRef<absl::Status(
    std::unique_ptr<internal::PlatformInterface>)>;

// Passes `add` the platform of a file, or of each .so file in a folder, unless
// that file's was added before. The path is never searched for. A plugin that
// fails doesn't stop the others; the error has the first's code and every
// reason.
absl::Status LoadPlugins(std::string_view path, AddPlatform add);

// The same for each entry of a list like PATH, in which an empty one is
// nothing.
absl::Status LoadPluginList(std::string_view list, AddPlatform add);

}  // namespace stream_executor::inline v1::plugin

#endif  // STREAM_EXECUTOR_PLATFORM_BACKEND_PLUGIN_LOADER_H_
