#include <utility>

#include "stream_executor/layers/checker/checker.h"
#include "stream_executor/layers/trace/tracer.h"
#include "stream_executor/platform/backend/observer.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal {

absl::StatusOr<LayeredBackend> AddLayers(
    std::unique_ptr<StreamExecutorInterface> backend,
    const ExecutorOptions& options, const std::string& executor_name,
    const void* platform) {
  StreamExecutorInterface* bare = backend.get();
  LayeredBackend layered = {std::move(backend), bare};
  const auto add = [&](std::unique_ptr<layers::Layer> layer) {
    layered.observers.insert(layered.observers.begin(), layer.get());
    layered.outermost = std::move(layer);
  };
  if (!options.trace_file.empty()) {
    SE_ASSIGN_OR_RETURN(
        auto tracer, layers::Tracer::Create(std::move(layered.outermost),
                                            executor_name, options.trace_file));
    add(std::move(tracer));
  }
  // The checker is outermost, so that the trace shows no work that it refuses.
  if (options.check)
    add(std::make_unique<layers::Checker>(std::move(layered.outermost),
                                          platform));
  return layered;
}

}  // namespace stream_executor::inline v1::internal
