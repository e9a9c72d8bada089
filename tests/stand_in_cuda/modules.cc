#include "stream_executor/tests/stand_in_cuda/modules.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "stream_executor/backends/host/internal/host_library.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/tests/stand_in_cuda/code.h"
#include "stream_executor/tests/stand_in_cuda/device_attributes.h"
#include "stream_executor/tests/stand_in_cuda/memory.h"
#include "stream_executor/tests/stand_in_cuda/streams.h"

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

using host::HostLibrary;

// The backend's own kernels, which have no twins.
constexpr std::string_view kSetCondition = "streamexec_set_condition";
constexpr std::string_view kCopyOrFill = "streamexec_copy_or_fill";

struct Function : Object {
  static constexpr char kKind[] = "function";

  int BlocksPerCore(int threads, size_t dynamic_bytes) const {
    if (threads > max_threads || dynamic_bytes > max_dynamic_bytes) return 0;
    const size_t shared_bytes = static_bytes + dynamic_bytes;
    return std::min<int>({32, kMaxThreadsPerCore / std::max(threads, 32),
                          kMaxSharedBytes / std::max<int>(shared_bytes, 1)});
  }

  std::string name;
  const HostLibrary::Kernel* twin = nullptr;
  bool waits_by_itself = false;
  int max_threads = kMaxThreadsPerBlock;
  int registers = 0;
  uint32_t static_bytes = 0;
  uint32_t max_dynamic_bytes = 0;
  unsigned max_cluster = 8;
};

struct Global {
  CUdeviceptr address = 0;
  uint64_t size = 0;
  std::vector<char> storage = {};  // For one that the twin lacks.
};

struct Module : Object {
  static constexpr char kKind[] = "module";

  ~Module() override { Forget(); }

  // Makes its functions and globals stale.
  void Forget() {
    for (const auto& [name, global] : globals) RemoveRange(global.address);
    functions.clear();
  }

  std::unique_ptr<HostLibrary> twin;
  std::map<std::string, std::shared_ptr<Function>> functions;
  std::map<std::string, Global> globals;
};

void AddFunction(Module& module, const Code& code,
                 const images::KernelInfo& info) {
  auto function = std::make_shared<Function>();
  function->name = info.name;
  if (module.twin != nullptr)
    function->twin = module.twin->FindKernel(info.name);
  function->waits_by_itself = code.WaitsByItself(info.name);
  function->max_threads = info.max_threads.value_or(kMaxThreadsPerBlock);
  function->registers = code.Registers(info.name);
  function->static_bytes = code.StaticSharedBytes(info.name);
  function->max_dynamic_bytes = kDefaultSharedBytes - function->static_bytes;
  Lend(*function);
  module.functions[info.name] = std::move(function);
}

void AddGlobal(Module& module, const images::GlobalInfo& info) {
  Global& global = module.globals[info.name];
  const HostLibrary::Variable* variable =
      module.twin == nullptr
          ? nullptr
          : module.twin->FindVariable(images::Demangle(info.name));
  if (variable == nullptr && module.twin != nullptr)
    variable = module.twin->FindVariable(info.name);
  if (variable == nullptr) global.storage.resize(info.size + 1);
  global.size = info.size;
  global.address = reinterpret_cast<CUdeviceptr>(
      variable != nullptr ? variable->address : global.storage.data());
  AddRange(global.address, {global.size, CurrentContext()});
}

// Loads and unloads wait for the device, as real ones do.
DRIVER_FUNCTION(ModuleLoadDataEx, 2010, kInContext | kUnsafe, CUmodule* handle,
                const void* image, unsigned count, CUjit_option* options,
                void** values) {
  Code code;
  CHECK_RESULT(ReadCode(image, code, ErrorLog(count, options, values)));
  AwaitQueuedWork(*CurrentContext());
  auto module = std::make_shared<Module>();
  if (!code.twin.empty()) {
    auto twin = HostLibrary::Load(code.twin);
    if (!twin.ok()) Violation(twin.status().message());
    module->twin = *std::move(twin);
  }
  for (const auto& kernel : code.info.kernels)
    AddFunction(*module, code, kernel);
  for (const auto& global : code.info.globals) AddGlobal(*module, global);
  Give(handle, std::move(module));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(ModuleLoadData, 2000, kInContext | kUnsafe, CUmodule* handle,
                const void* image) {
  return ModuleLoadDataEx(handle, image, 0, nullptr, nullptr);
}

DRIVER_FUNCTION(ModuleUnload, 2000, kInContext | kUnsafe | kDestroys,
                CUmodule handle) {
  const auto module = Get<Module>(handle);
  Destroy(*module);
  module->Forget();
  AwaitQueuedWork(*CurrentContext());
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(ModuleGetFunction, 2000, kInContext | kUnsafe,
                CUfunction* function, CUmodule handle, const char* name) {
  const auto module = Get<Module>(handle);
  const auto found = module->functions.find(name);
  if (found == module->functions.end()) return CUDA_ERROR_NOT_FOUND;
  *function = reinterpret_cast<CUfunction>(found->second->handle);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(ModuleGetGlobal, 3020, kInContext | kUnsafe,
                CUdeviceptr* address, size_t* size, CUmodule handle,
                const char* name) {
  const auto module = Get<Module>(handle);
  const auto found = module->globals.find(name);
  if (found == module->globals.end()) return CUDA_ERROR_NOT_FOUND;
  *address = found->second.address;
  *size = found->second.size;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(FuncGetAttribute, 2020, kInContext, int* value,
                CUfunction_attribute attribute, CUfunction handle) {
  const auto function = Get<Function>(handle);
  const std::map<CUfunction_attribute, int> values = {
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->max_threads},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->static_bytes},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
       function->max_dynamic_bytes},
      {CU_FUNC_ATTRIBUTE_NUM_REGS, function->registers},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 0}};
  if (!values.contains(attribute)) return CUDA_ERROR_INVALID_VALUE;
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(FuncSetAttribute, 9000, kInContext, CUfunction handle,
                CUfunction_attribute attribute, int value) {
  const auto function = Get<Function>(handle);
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
    function->max_cluster = value != 0 ? 16 : 8;
    return CUDA_SUCCESS;
  }
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      value < 0 || value + function->static_bytes > kMaxSharedBytes)
    return CUDA_ERROR_INVALID_VALUE;
  function->max_dynamic_bytes = value;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(OccupancyMaxActiveBlocksPerMultiprocessor, 6050, kInContext,
                int* blocks, CUfunction function, int threads,
                size_t shared_bytes) {
  *blocks = Get<Function>(function)->BlocksPerCore(threads, shared_bytes);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(LaunchKernel, 4000, kInContext, CUfunction function,
                unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z,
                unsigned shared_bytes, CUstream stream, void** arguments,
                void** extra) {
  Step step;
  CHECK_RESULT(
      MakeLaunch({function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                  shared_bytes, arguments, extra, nullptr, nullptr},
                 step));
  return Submit(stream, std::move(step));
}

CUresult CheckAttribute(const CUlaunchAttribute& attribute,
                        const CUlaunchConfig& c, const Function& function) {
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    const int resident =
        kCores * function.BlocksPerCore(c.blockDimX * c.blockDimY * c.blockDimZ,
                                        c.sharedMemBytes);
    return int64_t{c.gridDimX} * c.gridDimY * c.gridDimZ <= resident
               ? CUDA_SUCCESS
               : CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  }
  if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
      CurrentContext()->target.major < 9)
    return CUDA_ERROR_NOT_SUPPORTED;
  const auto [x, y, z] = attribute.value.clusterDim;
  const bool fits = x * y * z != 0 && x * y * z <= function.max_cluster &&
                    c.gridDimX % x == 0 && c.gridDimY % y == 0 &&
                    c.gridDimZ % z == 0;
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

DRIVER_FUNCTION(LaunchKernelEx, 11060, kInContext, const CUlaunchConfig* c,
                CUfunction function, void** arguments, void** extra) {
  CUevent early_event = nullptr;
  for (const CUlaunchAttribute& attribute :
       absl::MakeSpan(c->attrs, c->numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) {
      early_event = attribute.value.programmaticEvent.event;
    } else if (attribute.id ==
               CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      if (EndsWithEarlySignal(c->hStream))
        Violation(
            "a caller's kernel would start before a rewritten one has ended");
    } else {
      CHECK_RESULT(CheckAttribute(attribute, *c, *Get<Function>(function)));
    }
  }
  CHECK_RESULT(LaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ,
                            c->blockDimX, c->blockDimY, c->blockDimZ,
                            c->sharedMemBytes, c->hStream, arguments, extra));
  return early_event == nullptr ? CUDA_SUCCESS
                                : RecordProgrammatic(early_event, c->hStream);
}

uint64_t WordAt(const void* address) {
  uint64_t word = 0;
  std::memcpy(&word, address, sizeof(word));
  return word;
}

Work SetConditionWork(void** arguments) {
  return [condition = WordAt(arguments[0]), flag = WordAt(arguments[1])] {
    CheckNotFreed(flag, sizeof(int));
    SetCondition(condition, *reinterpret_cast<const int*>(flag) != 0);
    return CUDA_SUCCESS;
  };
}

Work CopyOrFillWork(void** arguments) {
  const char* work = static_cast<const char*>(arguments[0]);
  const CUdeviceptr to = WordAt(work);
  const CUdeviceptr from = WordAt(work + 8);
  const uint64_t bytes = WordAt(work + 16);
  if (from != 0) return CopyWork(from, to, bytes);
  return [=, pattern = WordAt(work + 24)] {
    CheckNotFreed(to, bytes);
    for (uint64_t i = 0; i < bytes; ++i)
      reinterpret_cast<char*>(to)[i] = static_cast<char>(pattern >> i % 4 * 8);
    return CUDA_SUCCESS;
  };
}

Work TwinWork(const HostLibrary::Kernel& twin, const host::HostLaunch& shape,
              void** arguments) {
  std::vector<uint64_t> packed(twin.argument_bytes() / sizeof(uint64_t) + 1);
  twin.Pack(arguments, packed.data());
  // An argument that looks like an address of the driver's is taken for one.
  std::vector<CUdeviceptr> addresses;
  for (size_t i = 0; i < twin.parameters.size(); ++i) {
    if (twin.parameters[i].size == sizeof(CUdeviceptr) &&
        FindRange(WordAt(arguments[i])) != nullptr)
      addresses.push_back(WordAt(arguments[i]));
  }
  return [=, &twin, context = CurrentContext()] {
    for (const CUdeviceptr address : addresses) {
      CheckNotFreed(address);
      const Context* owner = FindRange(address)->context;
      if (owner != nullptr && owner != context &&
          !context->peers.contains(owner))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    bool ok = false;
    Unlocked([&] { ok = twin.Run(shape, packed.data()).ok(); });
    return ok ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
  };
}

}  // namespace

CUresult MakeLaunch(const CUDA_KERNEL_NODE_PARAMS& launch, Step& step) {
  const auto function = Get<Function>(launch.func);
  const host::HostLaunch shape = {
      .grid = {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
      .block = {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
      .shared_bytes = launch.sharedMemBytes};
  const int64_t threads =
      int64_t{launch.blockDimX} * launch.blockDimY * launch.blockDimZ;
  if (threads == 0 || threads > function->max_threads ||
      std::ranges::min(shape.grid) == 0 || launch.gridDimY > kMaxGridHeight ||
      launch.gridDimZ > kMaxGridHeight ||
      launch.sharedMemBytes > function->max_dynamic_bytes)
    return CUDA_ERROR_INVALID_VALUE;
  if (function->name == kBarrierKernel) {
    step = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    return CUDA_SUCCESS;
  }
  Work work;
  if (function->twin != nullptr) {
    work = TwinWork(*function->twin, shape, launch.kernelParams);
  } else if (function->name == kSetCondition) {
    work = SetConditionWork(launch.kernelParams);
  } else if (function->name == kCopyOrFill) {
    work = CopyOrFillWork(launch.kernelParams);
  } else {
    Violation("the kernel " + function->name + " has no host twin");
  }
  step = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
          .work =
              [work, handle = function->handle] {
                if (FindObject(handle) == nullptr)
                  Violation("a module was unloaded before its kernel had run");
                return work();
              },
          .waits_by_itself = function->waits_by_itself};
  if (function->twin == nullptr) return CUDA_SUCCESS;
  const auto kept = std::make_shared<Launch>(launch);
  for (size_t i = 0; i < function->twin->parameters.size(); ++i) {
    kept->arguments.emplace_back(static_cast<char*>(launch.kernelParams[i]),
                                 function->twin->parameters[i].size);
  }
  for (std::string& argument : kept->arguments)
    kept->pointers.push_back(argument.data());
  kept->parameters.kernelParams = kept->pointers.data();
  step.launch = kept;
  return CUDA_SUCCESS;
}

}  // namespace stream_executor::inline v1::stand_in_cuda
