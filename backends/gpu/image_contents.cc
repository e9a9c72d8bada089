#include "stream_executor/backends/gpu/image_contents.h"

#include "stream_executor/platform/images/parameter_types.h"

namespace stream_executor::inline v1::gpu {

internal::ModuleInterface::Contents ContentsOf(const images::ImageInfo& image) {
  internal::ModuleInterface::Contents contents = {.stateful = image.stateful};
  for (const images::KernelInfo& kernel : image.kernels)
    contents.kernels.push_back(kernel.name);
  for (const images::GlobalInfo& global : image.globals)
    contents.globals.push_back(global.name);
  return contents;
}

KernelMetadata MetadataOf(const images::KernelInfo& kernel) {
  KernelMetadata metadata;
  if (kernel.parameters) {
    std::vector<uint32_t>& sizes = metadata.parameter_sizes.emplace();
    for (const images::ParameterInfo& parameter : *kernel.parameters)
      sizes.push_back(parameter.size);
  }
  metadata.parameter_types = images::ParameterTypesOf(kernel);
  if (const auto& shape = kernel.required_threads)
    metadata.required_threads.emplace((*shape)[0], (*shape)[1], (*shape)[2]);
  if (const auto& shape = kernel.required_cluster)
    metadata.required_cluster.emplace((*shape)[0], (*shape)[1], (*shape)[2]);
  return metadata;
}

}  // namespace stream_executor::inline v1::gpu
