#include "stream_executor/tests/stress/model.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_cat.h"
#include "stream_executor/conformance/kernels/small.h"
#include "stream_executor/conformance/kernels/stateful.h"
#include "stream_executor/conformance/kernels/stateless.h"

namespace stream_executor::inline v1::stress {
namespace {

void ExpectCount(std::string_view what, uint64_t actual, uint64_t expected) {
  Expect(actual == expected, absl::StrCat("the executor has ", actual, " ",
                                          what, ", and the model ", expected));
}

}  // namespace

void Expect(bool condition, std::string_view what, Place place) {
  if (condition) return;
  std::fprintf(stderr, "FAILED at %s:%u: %.*s\n", place.file_name(),
               place.line(), static_cast<int>(what.size()), what.data());
  std::_Exit(EXIT_FAILURE);
}

void Must(const absl::Status& status, Place place) {
  if (!status.ok()) Expect(false, status.ToString(), place);
}

LaunchDimensions Over(const DeviceMemoryBase& memory) {
  return {.threads = ThreadDim(kRow),
          .blocks = BlockDim(memory.size() / sizeof(uint32_t) / kRow)};
}

std::unique_ptr<Executable> NewExecutable() {
  const LaunchDimensions row = {.threads = ThreadDim(kRow)};
  ExecutableSpec spec;
  const ModuleId main = spec.AddModule("main", conformance::StatelessKernels());
  const ModuleId small = spec.AddModule("small", conformance::SmallKernels());
  const BufferAllocation x = spec.AddAllocation("x", kRow * sizeof(uint32_t));
  const BufferAllocation y = spec.AddAllocation("y", kRow * sizeof(uint32_t));
  const Scalar s = spec.AddScalar("s", uint32_t{0});
  spec.thunks.Add(CopyThunk(x, y));
  spec.thunks.Add(KernelThunk(small, "twice", row, {Write(y)}));
  spec.thunks.Add(KernelThunk(main, "affine", row, {Write(x), 1, s}));
  spec.thunks.Add(KernelThunk(main, "add", row, {Read(x), Read(y), Write(x)}));
  return Must(Executable::Create(std::move(spec)));
}

Model::Model(StreamExecutor& device)
    : executor(device),
      specs{conformance::SmallKernels()},
      shared_stream(Must(device.CreateStream())) {
  const ScopedModuleHandle main(
      &executor, Must(executor.LoadModule(conformance::StatelessKernels())));
  affine = Must(executor.GetKernel(main.get(), "affine"));
  if (!executor.GetDeviceDescription().capabilities.module_globals) return;
  for (int i = 0; i < 3; ++i) {
    MultiModuleLoaderSpec& spec = specs.emplace_back();
    for (const ImageSpec& image : conformance::StatefulKernels().images())
      spec.AddImageInMemory(image.format, image.bytes);
  }
}

void Model::AddAllocation(const DeviceMemoryBase& memory) {
  const absl::MutexLock lock(&mutex_);
  const auto next = allocations_.lower_bound(memory.address());
  Expect(next == allocations_.end() ||
             next->first >= memory.address() + memory.size(),
         "an allocation runs into a live one");
  Expect(
      next == allocations_.begin() ||
          std::prev(next)->first + std::prev(next)->second <= memory.address(),
      "an allocation starts inside a live one");
  allocations_.emplace(memory.address(), memory.size());
}

void Model::RemoveAllocation(const DeviceMemoryBase& memory) {
  const absl::MutexLock lock(&mutex_);
  allocations_.erase(memory.address());
}

std::shared_ptr<Model::Instance> Model::InstanceOf(ModuleHandle module) {
  const absl::MutexLock lock(&mutex_);
  std::shared_ptr<Instance>& instance = instances_[module.id()];
  if (instance == nullptr) instance = std::make_shared<Instance>();
  return instance;
}

std::optional<Parcel> Model::Exchange(Parcel parcel) {
  const absl::MutexLock lock(&mutex_);
  return std::exchange(parcel_, std::move(parcel));
}

void Model::BeginRound() { shared_executable = NewExecutable(); }

void Model::EndRound(uint64_t references) {
  shared_executable.reset();
  Must(executor.SynchronizeAllActivity());
  const absl::MutexLock lock(&mutex_);
  ExpectCount("module references", executor.GetModuleStatistics().references,
              references + 1);

  uint64_t bytes = 0;
  for (const auto& [address, size] : allocations_) bytes += size;
  const AllocatorStatistics statistics = executor.GetAllocatorStatistics();
  ExpectCount("allocations", statistics.live_allocations, allocations_.size());
  ExpectCount("allocated bytes", statistics.live_bytes, bytes);
  std::erase_if(instances_, [](const auto& entry) {
    return entry.second.use_count() == 1;
  });
}

}  // namespace stream_executor::inline v1::stress
