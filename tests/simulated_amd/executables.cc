#include "stream_executor/tests/simulated_amd/executables.h"

#include <elf.h>

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/backends/host/internal/host_library.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/amdgpu.h"
#include "stream_executor/platform/images/elf.h"
#include "stream_executor/platform/images/symbol_names.h"
#include "stream_executor/tests/simulated_amd/agents.h"
#include "stream_executor/tests/simulated_amd/counters.h"
#include "stream_executor/tests/twins/twins.h"

namespace stream_executor::inline v1::simulated_amd {
namespace {

using host::HostLibrary;

struct Kernel {
  images::KernelInfo info;
  uint32_t static_shared_bytes = 0;
  const HostLibrary::Kernel* twin = nullptr;
};

struct Symbol {
  uint64_t kernel_object = 0;  // 0 for a variable.
  void* address = nullptr;
  uint32_t size = 0;
  std::string storage;  // For a variable that the twin lacks.
};

struct Executable {
  std::unique_ptr<HostLibrary> twin;
  std::map<std::string, Symbol> symbols;
};

// A kernel object is a number that is never used again, so that a launch from
// an unloaded code object is noticed.
struct KernelTable {
  std::mutex mutex;
  uint64_t next = 1;
  std::map<uint64_t, std::shared_ptr<const Kernel>> live;
};

KernelTable& Kernels() {
  static auto* const table = new KernelTable;
  return *table;
}

std::shared_ptr<const Kernel> FindKernel(uint64_t object) {
  const std::lock_guard lock(Kernels().mutex);
  const auto found = Kernels().live.find(object);
  if (found == Kernels().live.end())
    Stop("a code object was unloaded before its kernel had finished");
  return found->second;
}

template <typename T, typename Handle>
T& Get(Handle handle) {
  return *reinterpret_cast<T*>(handle.handle);
}

template <typename T>
T Read(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(value));
  return value;
}

std::string_view FindTwinOf(const images::ElfFile& elf) {
  for (const images::ElfSection& section : elf.sections) {
    if (section.type == kTwinSectionType) return section.data;
  }
  static const auto* const listed = [] {
    auto twins = twins::ReadTwinsFromEnvironment();
    if (!twins.ok()) Stop(twins.status().message());
    return new std::vector<twins::Twin>(*std::move(twins));
  }();
  const twins::Twin* twin = twins::FindTwin(*listed, elf.bytes);
  return twin != nullptr ? twin->host_object : std::string_view();
}

void* FindVariable(const HostLibrary* twin, std::string_view name) {
  if (twin == nullptr) return nullptr;
  const std::string wanted = images::Demangle(name);
  for (const HostLibrary::Variable& variable : twin->variables()) {
    if (images::Demangle(variable.name) == wanted) return variable.address;
  }
  return nullptr;
}

absl::Status LoadCodeObject(std::string_view bytes, hsa_agent_t agent,
                            Executable& executable) {
  SE_ASSIGN_OR_RETURN(const auto info, images::ReadAmdgpuCodeObject(bytes));
  SE_ASSIGN_OR_RETURN(const auto target,
                      images::ParseAmdgpuTarget(info.target));
  SE_RETURN_IF_ERROR(images::CheckAmdgpuFits(target, TargetOf(agent)));
  SE_ASSIGN_OR_RETURN(const images::ElfFile elf, images::ReadElf(bytes));
  if (const std::string_view twin = FindTwinOf(elf); !twin.empty()) {
    SE_ASSIGN_OR_RETURN(executable.twin, HostLibrary::Load(twin));
  }

  SE_ASSIGN_OR_RETURN(const auto symbols,
                      elf.Symbols(images::ElfSymbolTable::kDynamic));
  for (const images::ElfSymbol& entry : symbols) {
    if (entry.type != STT_OBJECT || entry.section == SHN_UNDEF) continue;
    Symbol& symbol = executable.symbols[std::string(entry.name)];
    symbol.size = entry.size;
    symbol.address = FindVariable(executable.twin.get(), entry.name);
    if (symbol.address != nullptr) continue;
    // Zeroed variables take no room in the file.
    symbol.storage = elf.BytesAtAddress(entry.value, entry.size).value_or("");
    symbol.storage.resize(entry.size);
    symbol.address = symbol.storage.data();
  }

  for (const images::KernelInfo& kernel : info.kernels) {
    const auto descriptor = executable.symbols.find(kernel.name + ".kd");
    if (descriptor == executable.symbols.end())
      return absl::InvalidArgumentError("a kernel has no descriptor");
    const std::lock_guard lock(Kernels().mutex);
    descriptor->second.kernel_object = Kernels().next;
    Kernels().live[Kernels().next++] = std::make_shared<Kernel>(Kernel{
        .info = kernel,
        .static_shared_bytes = Read<uint32_t>(descriptor->second.address),
        .twin = executable.twin ? executable.twin->FindKernel(kernel.name)
                                : nullptr,
    });
  }
  return absl::OkStatus();
}

// HIP copies and fills with kernels of its own, whose arguments these follow.
bool RunKernelOfHip(std::string_view name,
                    const std::vector<const void*>& arguments) {
  if (name == "__amd_rocclr_copyBuffer") {
    std::memmove(Read<char*>(arguments[1]), Read<char*>(arguments[0]),
                 Read<uint64_t>(arguments[2]));
  } else if (name == "__amd_rocclr_fillBufferAligned") {
    const char* pattern = Read<char*>(arguments[1]);
    const size_t size =
        size_t{Read<uint32_t>(arguments[2])} * Read<uint32_t>(arguments[3]);
    char* const end = Read<char*>(arguments[4]);
    for (char* next = Read<char*>(arguments[0]); next < end; next += size)
      std::memcpy(next, pattern, size);
  } else {
    return name == "__amd_rocclr_initHeap";
  }
  return true;
}

}  // namespace

absl::Status Dispatch(const hsa_kernel_dispatch_packet_t& packet) {
  const std::shared_ptr<const Kernel> kernel = FindKernel(packet.kernel_object);
  const images::KernelInfo& info = kernel->info;
  std::vector<const void*> arguments;
  for (const uint32_t offset : info.parameter_offsets)
    arguments.push_back(static_cast<char*>(packet.kernarg_address) + offset);
  if (RunKernelOfHip(info.name, arguments)) return absl::OkStatus();

  const HostLibrary::Kernel* twin = kernel->twin;
  if (twin == nullptr) {
    Stop(absl::StrCat("kernel '", info.name,
                      "' has no host twin: only portable kernels run, and the "
                      "test must list their manifest in `twins`"));
  }
  bool same_signature = arguments.size() == twin->parameters.size();
  for (size_t i = 0; same_signature && i < arguments.size(); ++i)
    same_signature = (*info.parameters)[i].size == twin->parameters[i].size;
  if (!same_signature)
    Stop(absl::StrCat("kernel '", info.name, "' and its twin differ"));

  std::vector<uint64_t> packed(twin->argument_bytes() / sizeof(uint64_t) + 1);
  twin->Pack(arguments.data(), packed.data());
  ++simulated_amd_counters.twin_launches;
  // The packet counts the grid in threads.
  const absl::Status status = twin->Run(
      {.grid = {packet.grid_size_x / packet.workgroup_size_x,
                packet.grid_size_y / packet.workgroup_size_y,
                packet.grid_size_z / packet.workgroup_size_z},
       .block = {packet.workgroup_size_x, packet.workgroup_size_y,
                 packet.workgroup_size_z},
       .shared_bytes = packet.group_segment_size - kernel->static_shared_bytes},
      packed.data());
  FindKernel(packet.kernel_object);  // It must be loaded still.
  return status;
}

extern "C" {

hsa_status_t hsa_code_object_reader_create_from_memory(
    const void* bytes, size_t size, hsa_code_object_reader_t* reader) {
  return Answer(reader,
                new std::string_view(static_cast<const char*>(bytes), size));
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
  delete &Get<std::string_view>(reader);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t,
                                       hsa_default_float_rounding_mode_t,
                                       const char*,
                                       hsa_executable_t* executable) {
  ++simulated_amd_counters.live_code_objects;
  return Answer(executable, new Executable);
}

hsa_status_t hsa_executable_load_agent_code_object(
    hsa_executable_t executable, hsa_agent_t agent,
    hsa_code_object_reader_t reader, const char*, hsa_loaded_code_object_t*) {
  ++simulated_amd_counters.code_object_loads;
  const absl::Status status = LoadCodeObject(
      Get<std::string_view>(reader), agent, Get<Executable>(executable));
  return status.ok() ? HSA_STATUS_SUCCESS
                     : HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t, const char*) {
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
  const std::unique_ptr<Executable> executable(&Get<Executable>(handle));
  const std::lock_guard lock(Kernels().mutex);
  for (const auto& [name, symbol] : executable->symbols)
    Kernels().live.erase(symbol.kernel_object);
  --simulated_amd_counters.live_code_objects;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(
    hsa_executable_t executable, const char* name, const hsa_agent_t*,
    hsa_executable_symbol_t* symbol) {
  auto& symbols = Get<Executable>(executable).symbols;
  const auto found = symbols.find(name);
  return found == symbols.end() ? HSA_STATUS_ERROR_INVALID_SYMBOL_NAME
                                : Answer(symbol, &found->second);
}

hsa_status_t hsa_executable_iterate_symbols(
    hsa_executable_t executable,
    hsa_status_t (*visit)(hsa_executable_t, hsa_executable_symbol_t, void*),
    void* data) {
  for (auto& [name, symbol] : Get<Executable>(executable).symbols)
    visit(executable, {reinterpret_cast<uint64_t>(&symbol)}, data);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(
    hsa_executable_symbol_t handle, hsa_executable_symbol_info_t attribute,
    void* result) {
  const Symbol& symbol = Get<Symbol>(handle);
  switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
      return Answer(result, symbol.kernel_object != 0
                                ? HSA_SYMBOL_KIND_KERNEL
                                : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
      return Answer(result, symbol.size);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
      return Answer(result, symbol.address);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
      return Answer(result, symbol.kernel_object);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST:
      return Answer(result, false);
    default:
      Stop(absl::StrCat("symbol attribute ", attribute, " isn't simulated"));
  }
}

}  // extern "C"
}  // namespace stream_executor::inline v1::simulated_amd
