// Compiles every C++ fragment of the manual, and runs those that need neither a
// GPU nor MPI.

#include <bit>
#include <iostream>

#include "includes.inc"
#include "stream_executor/backends/opencl/opencl.h"
#include "stream_executor/platform/dlpack.h"
#include "stream_executor/platform/tensor_map.h"
#include "stream_executor/runtime/executable.h"

namespace se = stream_executor;

// What the fragments take for granted.
struct Surroundings {
  se::DeviceMemory<float> Filled(float value) {
    const auto memory = executor->AllocateArray<float>(1).value();
    stream->Memset32(memory, std::bit_cast<uint32_t>(value)).IgnoreError();
    return memory;
  }

  se::StreamExecutor* executor = se::SelectExecutor("host").value();
  std::unique_ptr<se::Stream> stream = executor->CreateStream().value();
  se::MultiModuleLoaderSpec module_spec =
      se::MultiModuleLoaderSpec().AddHostObjectOnDisk("saxpy.so");
  int n = 1;
  se::LaunchDimensions dims;
  se::DeviceMemory<float> x_memory = Filled(5), y_memory = Filled(0);

  se::DeviceMemory<float> y, part, total, matrix, out;
  se::ExecutableSpec spec;
  se::BufferAllocation::Slice a_slice;
  se::Executable* executable = nullptr;
  se::Kernel* kernel = nullptr;
  void* your_cuda_stream = nullptr;
  void* your_pointer = nullptr;
  DLManagedTensor* managed = nullptr;
  uint64_t bytes = 0;
  static constexpr int rows = 64, columns = 64;
};

#include "fragments.inc"

int main() {
  if (se::opencl::ShareContext(nullptr, nullptr).ok()) return 1;
  README_1().Run();
  modules_1 modules;
  modules.Run();
  std::cout << "loads=" << modules.executor->GetModuleStatistics().driver_loads;
  executables_1 executables;
  executables.Run();
  executables.stream->BlockHostUntilDone().IgnoreError();
  std::cout << " y=" << *executables.y_memory.base();
}
