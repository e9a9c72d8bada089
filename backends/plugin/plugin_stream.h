// A plugin's streams, events and command buffers, behind the backend interface.

#ifndef STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_STREAM_H_
#define STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_STREAM_H_

#include <memory>

#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/plugin/plugin_abi.h"

namespace stream_executor::inline v1::plugin {

// These take over the plugin's object.
std::unique_ptr<internal::StreamInterface> AdaptStream(const SePlugin& api,
                                                       SeStream* stream);
std::unique_ptr<internal::EventInterface> AdaptEvent(const SePlugin& api,
                                                     SeEvent* event);

// kUnimplemented if the plugin has none of its own, or none for these commands.
absl::StatusOr<std::unique_ptr<internal::CommandBufferInterface>>
CreatePluginCommandBuffer(const SePlugin& api, SeDevice* device,
                          const internal::CommandList& commands);

}  // namespace stream_executor::inline v1::plugin

#endif  // STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_STREAM_H_
