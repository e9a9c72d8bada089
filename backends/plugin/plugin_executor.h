// A plugin's open device, behind the backend interface.

#ifndef STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_EXECUTOR_H_
#define STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_EXECUTOR_H_

#include <memory>

#include "stream_executor/platform/backend/stream_executor_interface.h"
#include "stream_executor/platform/plugin/plugin_abi.h"

namespace stream_executor::inline v1::plugin {

// `api` outlives the executor. The executors of one device share `device`.
std::unique_ptr<internal::StreamExecutorInterface> AdaptDevice(
    const SePlugin& api, std::shared_ptr<SeDevice> device,
    DeviceDescription description);

}  // namespace stream_executor::inline v1::plugin

#endif  // STREAM_EXECUTOR_BACKENDS_PLUGIN_PLUGIN_EXECUTOR_H_
