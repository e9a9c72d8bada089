#include "stream_executor/backends/host/internal/host_library.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <fstream>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "stream_executor/platform/base/shared_library.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/elf.h"

namespace stream_executor::inline v1::host {
namespace {

// The layout of version 1, which compiled modules rely on.
static_assert(sizeof(SeHostCall) == 64 && offsetof(SeHostCall, scratch) == 56);
static_assert(sizeof(SeHostEntry) == 16 && sizeof(SeHostParameter) == 8);
static_assert(sizeof(SeHostKernel) == 40 && sizeof(SeHostVariable) == 32);
static_assert(sizeof(SeHostModule) == 48);

#if defined(__x86_64__)
constexpr uint16_t kMachine = EM_X86_64;
#elif defined(__aarch64__)
constexpr uint16_t kMachine = EM_AARCH64;
#elif defined(__powerpc64__)
constexpr uint16_t kMachine = EM_PPC64;
#elif defined(__riscv)
constexpr uint16_t kMachine = EM_RISCV;
#endif

// Empty for a machine that isn't known.
std::string_view MachineName(uint16_t machine) {
  switch (machine) {
    case EM_X86_64:
      return "x86_64";
    case EM_386:
      return "i386";
    case EM_AARCH64:
      return "aarch64";
    case EM_PPC64:
      return "ppc64le";
    case EM_RISCV:
      return "riscv64";
    case images::kElfMachineCuda:
      return "an NVIDIA GPU";
    case images::kElfMachineAmdgpu:
      return "an AMD GPU";
    default:
      return "";
  }
}

absl::StatusOr<images::ElfFile> ReadSharedObject(std::string_view image) {
  if (uint16_t machine = images::ElfMachine(image);
      machine != 0 && machine != kMachine) {
    std::string name(MachineName(machine));
    if (name.empty()) name = absl::StrCat("ELF machine ", machine);
    return absl::FailedPreconditionError(absl::StrCat(
        "it was compiled for ", name, ", and this is ", HostArchitecture()));
  }
  SE_ASSIGN_OR_RETURN(images::ElfFile elf, images::ReadElf(image));
  if (elf.type != ET_DYN) {
    return absl::InvalidArgumentError(
        "it is not a shared object: compile it with -shared -fPIC");
  }
  return elf;
}

absl::Status SystemError(std::string_view call) {
  return absl::ResourceExhaustedError(
      absl::ErrnoToStatus(errno,
                          absl::StrCat("can't load a host module: ", call))
          .message());
}

absl::Status WriteAt(int file, std::string_view bytes, off_t offset) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return SystemError("write");
    bytes.remove_prefix(written);
    offset += written;
  }
  return absl::OkStatus();
}

// A unique symbol would be shared by all loads, and would keep the first mapped
// for ever. A weak one is what other compilers emit for the same source.
absl::Status WeakenUniqueSymbols(int file, const images::ElfFile& elf,
                                 absl::Span<const images::ElfSymbol> symbols) {
  const auto table = std::ranges::find(elf.sections, uint32_t{SHT_DYNSYM},
                                       &images::ElfSection::type);
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].binding != STB_GNU_UNIQUE) continue;
    const char info = ELF64_ST_INFO(STB_WEAK, symbols[i].type);
    const size_t offset = (table->data.data() - elf.bytes.data()) +
                          i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_info);
    SE_RETURN_IF_ERROR(WriteAt(file, {&info, 1}, static_cast<off_t>(offset)));
  }
  return absl::OkStatus();
}

// dlopen returns the library that it already has under a path, and descriptor
// numbers come back. So the path also spells the file's inode number, in steps
// that lead nowhere. It names this thread by number: a debugger reads the path
// too, and the main thread may have ended.
absl::StatusOr<std::string> UniquePath(int file) {
  struct stat status = {};
  if (fstat(file, &status) != 0) return SystemError("fstat");
  std::array<char, 64> thread = {};
  if (readlink("/proc/thread-self", thread.data(), thread.size() - 1) < 0) {
    return absl::FailedPreconditionError(
        "host modules load through /proc, which isn't mounted");
  }
  std::string path = "/proc/";
  for (ino_t bits = status.st_ino; bits != 0; bits /= 2) {
    path += bits % 2 == 0 ? "/" : "./";
  }
  return absl::StrCat(path, thread.data(), "/fd/", file);
}

std::atomic<int> live_libraries = 0;

// A module takes five of the process's mappings, and the program needs some
// too.
absl::Status CheckRoomForLibrary() {
  static const int kMaxLibraries = [] {
    int mappings = 0;
    return (std::ifstream("/proc/sys/vm/max_map_count") >> mappings ? mappings
                                                                    : 65530) /
           6;
  }();
  if (live_libraries < kMaxLibraries) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the limit of ", kMaxLibraries,
                   " loaded host modules is reached; unload some, or raise "
                   "vm.max_map_count"));
}

absl::StatusOr<void*> Open(const images::ElfFile& elf,
                           absl::Span<const images::ElfSymbol> symbols) {
  SE_RETURN_IF_ERROR(CheckRoomForLibrary());
  const int file = memfd_create("streamexec-module", MFD_CLOEXEC);
  if (file < 0) return SystemError("memfd_create");
  const absl::Cleanup close_file = [file] { close(file); };
  SE_RETURN_IF_ERROR(WriteAt(file, elf.bytes, 0));
  SE_RETURN_IF_ERROR(WeakenUniqueSymbols(file, elf, symbols));
  SE_ASSIGN_OR_RETURN(const std::string path, UniquePath(file));
  if (void* handle = internal::OpenLibrary(path)) {
    ++live_libraries;
    return handle;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the dynamic linker refused it: ",
                   absl::StrReplaceAll(
                       dlerror(), {{path + ": ", ""}, {path, "the module"}})));
}

// dlsym also searches the libraries that the object needs.
const SeHostModule* FindOwnModule(void* handle, const images::ElfFile& elf,
                                  uintptr_t base) {
  const void* symbol = dlsym(handle, SE_HOST_MODULE_SYMBOL);
  const auto holds_it = [&](const images::ElfSegment& segment) {
    return reinterpret_cast<uintptr_t>(symbol) - base - segment.address <
           segment.size;
  };
  return std::ranges::any_of(elf.segments, holds_it)
             ? static_cast<const SeHostModule*>(symbol)
             : nullptr;
}

bool IsWritableData(const images::ElfFile& elf,
                    const images::ElfSymbol& symbol) {
  if (symbol.type != STT_OBJECT || symbol.section == SHN_UNDEF ||
      symbol.size == 0)
    return false;
  bool writable = false;
  for (const images::ElfSegment& segment : elf.segments) {
    const uint64_t offset = symbol.value - segment.address;
    if (offset >= segment.size) continue;
    if (segment.type == PT_GNU_RELRO) return false;
    writable |= segment.type == PT_LOAD && (segment.flags & PF_W) != 0 &&
                symbol.size <= segment.size - offset;
  }
  // Sanitizers export data of their own, under reserved names.
  return writable && symbol.name != SE_HOST_MODULE_SYMBOL &&
         !symbol.name.starts_with("__");
}

absl::Status Malformed(std::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat("its " SE_HOST_MODULE_SYMBOL " is malformed: ", what));
}

absl::StatusOr<HostLibrary::Kernel> ReadKernel(const SeHostKernel& listed,
                                               uint32_t max_isa) {
  if (listed.struct_size < sizeof(SeHostKernel) || listed.name == nullptr) {
    return Malformed("a kernel has no name, or too small a struct_size");
  }
  const std::string subject = absl::StrCat("kernel '", listed.name, "'");
  if (listed.entries == nullptr || listed.entry_count == 0 ||
      (listed.parameters == nullptr && listed.parameter_count != 0)) {
    return Malformed(subject + " lacks its entries or its parameters");
  }
  HostLibrary::Kernel kernel = {
      .name = listed.name,
      .parameters = {listed.parameters, listed.parameter_count}};
  if ((listed.flags & SE_HOST_KERNEL_HAS_TYPES) != 0 &&
      listed.struct_size >= sizeof(SeHostTypedKernel)) {
    const auto& typed = reinterpret_cast<const SeHostTypedKernel&>(listed);
    if (typed.parameter_types != nullptr)
      kernel.parameter_types = {typed.parameter_types, listed.parameter_count};
  }
  constexpr uint64_t kMaxArgumentBytes = 1 << 20;
  uint64_t end = 0;
  for (const SeHostParameter& parameter : kernel.parameters) {
    if (parameter.offset < end)
      return Malformed(subject + " has overlapping parameters");
    end = uint64_t{parameter.offset} + parameter.size;
    if (end > kMaxArgumentBytes)
      return Malformed(subject + " has over 1 MiB of parameters");
  }
  for (const SeHostEntry& entry :
       absl::MakeSpan(listed.entries, listed.entry_count)) {
    const bool known =
        entry.isa == SE_HOST_ISA_BASELINE || entry.isa >= SE_HOST_ISA_X86_64_V3;
    if (entry.function == nullptr)
      return Malformed(subject + " has a null entry");
    if (known && entry.isa <= max_isa && entry.isa >= kernel.isa) {
      kernel.function = entry.function;
      kernel.isa = entry.isa;
    }
  }
  if (kernel.function == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat(
        subject, " needs instruction set level ", listed.entries->isa,
        ", and this CPU has level ", max_isa, ". Add a baseline entry."));
  }
  return kernel;
}

}  // namespace

std::string_view HostArchitecture() { return MachineName(kMachine); }

uint32_t BestHostIsa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    return __builtin_cpu_supports("avx512f") &&
                   __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512cd") &&
                   __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl")
               ? SE_HOST_ISA_X86_64_V4
               : SE_HOST_ISA_X86_64_V3;
  }
#endif
  return SE_HOST_ISA_BASELINE;
}

absl::Status CheckHostObject(std::string_view image) {
  return ReadSharedObject(image).status();
}

uint32_t HostLibrary::Kernel::argument_bytes() const {
  return parameters.empty() ? 0
                            : parameters.back().offset + parameters.back().size;
}

void HostLibrary::Kernel::Pack(const void* const* values, void* packed) const {
  for (const auto [offset, size] : parameters) {
    char* to = static_cast<char*>(packed) + offset;
    // The usual sizes are copied without a call.
    if (size == 8) {
      std::memcpy(to, *values, 8);
    } else if (size == 4) {
      std::memcpy(to, *values, 4);
    } else if (size != 0) {
      std::memcpy(to, *values, size);
    }
    ++values;
  }
}

absl::Status HostLibrary::Kernel::Run(const HostLaunch& launch,
                                      const void* packed) const {
  const auto& [grid, block, shared_bytes, first_block, end_block] = launch;
  const uint64_t end =
      std::min(end_block, uint64_t{grid[0]} * grid[1] * grid[2]);
  if (first_block >= end || std::ranges::count(block, 0) != 0)
    return absl::OkStatus();

  struct alignas(64) Line {
    std::array<char, 64> bytes;
  };
  std::vector<Line> arguments(argument_bytes() / sizeof(Line) + 1);
  std::vector<Line> scratch(shared_bytes / sizeof(Line) + 1);
  if (argument_bytes() != 0)
    std::memcpy(arguments.data(), packed, argument_bytes());
  const SeHostCall call = {.struct_size = sizeof(SeHostCall),
                           .grid = {grid[0], grid[1], grid[2]},
                           .block = {block[0], block[1], block[2]},
                           .scratch_size = shared_bytes,
                           .first_block = first_block,
                           .end_block = end,
                           .arguments = arguments.data(),
                           .scratch = scratch.data()};
  const char* error = function(&call);
  if (error == nullptr) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("kernel '", name, "' failed: ", error));
}

void HostLibrary::Close::operator()(void* handle) const {
  --live_libraries;
  if (dlclose(handle) != 0)
    LOG(WARNING) << "can't unload a host module: " << dlerror();
}

absl::StatusOr<std::unique_ptr<HostLibrary>> HostLibrary::Load(
    std::string_view image, uint32_t max_isa) {
  SE_ASSIGN_OR_RETURN(const images::ElfFile elf, ReadSharedObject(image));
  SE_ASSIGN_OR_RETURN(const std::vector<images::ElfSymbol> symbols,
                      elf.Symbols(images::ElfSymbolTable::kDynamic));
  constexpr std::string_view kNotAModule =
      "it is a shared object, but doesn't export " SE_HOST_MODULE_SYMBOL
      ". Write its kernels with portable_kernel.h, or as host_abi.h describes.";
  // Where the symbols can be read, a stranger's initialisers never run.
  if (!symbols.empty() &&
      std::ranges::count(symbols, std::string_view(SE_HOST_MODULE_SYMBOL),
                         &images::ElfSymbol::name) == 0) {
    return absl::InvalidArgumentError(kNotAModule);
  }

  std::unique_ptr<HostLibrary> library(new HostLibrary);
  SE_ASSIGN_OR_RETURN(void* handle, Open(elf, symbols));
  library->handle_.reset(handle);
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  const SeHostModule* module = FindOwnModule(handle, elf, map->l_addr);
  if (module == nullptr) return absl::InvalidArgumentError(kNotAModule);
  SE_RETURN_IF_ERROR(
      library->ReadTables(*module, std::min(max_isa, BestHostIsa())));

  std::vector<void*> listed;
  listed.reserve(library->variables_.size());
  for (const Variable& variable : library->variables_)
    listed.push_back(variable.address);
  std::ranges::sort(listed);
  for (const images::ElfSymbol& symbol : symbols) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the linker's base is a number.
    void* address = reinterpret_cast<void*>(map->l_addr + symbol.value);
    if (IsWritableData(elf, symbol) &&
        !std::ranges::binary_search(listed, address)) {
      library->variables_.push_back({.name = std::string(symbol.name),
                                     .address = address,
                                     .size = symbol.size});
    }
  }
  return library;
}

absl::Status HostLibrary::ReadTables(const SeHostModule& module,
                                     uint32_t max_isa) {
  if (module.abi_version > SE_HOST_ABI_VERSION) {
    return absl::FailedPreconditionError(absl::StrCat(
        "it uses version ", module.abi_version,
        " of the host ABI, and this library reads up to version ",
        SE_HOST_ABI_VERSION,
        ". Upgrade streamexec, or recompile the module with its headers."));
  }
  if (module.abi_version == 0 || module.struct_size < sizeof(SeHostModule)) {
    return Malformed("its abi_version is 0, or its struct_size too small");
  }
  const auto is_range = [](auto* begin, auto* end) {
    return begin == end || (begin != nullptr && begin < end);
  };
  if (!is_range(module.kernels_begin, module.kernels_end) ||
      !is_range(module.variables_begin, module.variables_end)) {
    return Malformed("a list ends before it begins");
  }
  lists_state_ = (module.flags & SE_HOST_MODULE_LISTS_STATE) != 0;

  for (const SeHostKernel* listed :
       absl::MakeSpan(module.kernels_begin, module.kernels_end)) {
    if (listed == nullptr) continue;
    SE_ASSIGN_OR_RETURN(const Kernel kernel, ReadKernel(*listed, max_isa));
    kernels_.push_back(kernel);
  }
  std::ranges::sort(kernels_, {}, &Kernel::name);
  if (auto twin = std::ranges::adjacent_find(kernels_, {}, &Kernel::name);
      twin != kernels_.end()) {
    return absl::InvalidArgumentError(
        absl::StrCat("it has two kernels named '", twin->name, "'"));
  }

  for (const SeHostVariable* listed :
       absl::MakeSpan(module.variables_begin, module.variables_end)) {
    if (listed == nullptr) continue;
    if (listed->struct_size < sizeof(SeHostVariable) ||
        listed->name == nullptr || listed->address == nullptr) {
      return Malformed(
          "a variable has no name or address, or too small a struct_size");
    }
    variables_.push_back(
        {.name = listed->name,
         .address = listed->address,
         .size = listed->size,
         .constant = (listed->flags & SE_HOST_VARIABLE_CONSTANT) != 0});
  }
  return absl::OkStatus();
}

const HostLibrary::Kernel* HostLibrary::FindKernel(
    std::string_view name) const {
  const auto found =
      std::ranges::lower_bound(kernels_, name, {}, &Kernel::name);
  return found != kernels_.end() && found->name == name ? &*found : nullptr;
}

const HostLibrary::Variable* HostLibrary::FindVariable(
    std::string_view name) const {
  const auto found = std::ranges::find(variables_, name, &Variable::name);
  return found != variables_.end() ? &*found : nullptr;
}

}  // namespace stream_executor::inline v1::host
