#include "stream_executor/tests/stand_in_cuda/code.h"

#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "stream_executor/platform/images/cubin.h"
#include "stream_executor/platform/images/elf.h"
#include "stream_executor/platform/images/ptx.h"
#include "stream_executor/tests/twins/twins.h"

namespace stream_executor::inline v1::stand_in_cuda {
namespace {

// The linker's output is this, then the PTX and a NUL.
constexpr std::string_view kLinked = "linked by the stand-in\n";

std::set<std::string> KernelNames(const images::ImageInfo& info) {
  std::set<std::string> names;
  for (const images::KernelInfo& kernel : info.kernels)
    names.insert(kernel.name);
  names.erase(kBarrierKernel);
  return names;
}

class Twins {
 public:
  Twins() {
    auto listed = twins::ReadTwinsFromEnvironment();
    if (!listed.ok()) Violation(listed.status().message());
    all_ = *std::move(listed);
    for (const twins::Twin& twin : all_) {
      if (const auto info = images::ReadPtx(twin.image); info.ok())
        by_kernels_.emplace(KernelNames(*info), twin.host_object);
    }
  }

  static Twins& Global() {
    static auto* const twins = new Twins;
    return *twins;
  }

  void Add(std::string_view image, std::string_view host_object) {
    added_.emplace(image, host_object);
  }

  std::string_view Of(const Code& code) const {
    if (const auto found = added_.find(code.bytes); found != added_.end())
      return found->second;
    if (const twins::Twin* twin = twins::FindTwin(all_, code.bytes))
      return twin->host_object;
    const auto found = by_kernels_.find(KernelNames(code.info));
    return found == by_kernels_.end() ? "" : found->second;
  }

 private:
  std::vector<twins::Twin> all_;
  std::map<std::string, std::string, std::less<>> added_;
  std::map<std::set<std::string>, std::string_view> by_kernels_;
};

CUresult ReadCubin(const char* image, Code& code) {
  if (reinterpret_cast<uintptr_t>(image) % alignof(Elf64_Ehdr) != 0)
    Violation("a cubin is misaligned");
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image);
  code.bytes = {image,
                std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                         header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr))};
  auto info = images::ReadCubin(code.bytes);
  if (!info.ok() || info->relocatable) return CUDA_ERROR_INVALID_IMAGE;
  code.info = *std::move(info);
  const bool fits =
      images::CheckCubinFits(*images::ParseCudaTarget(code.info.target),
                             CurrentContext()->target)
          .ok();
  return fits ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

// Of all instructions, it refuses only `no_such_instruction`.
CUresult ReadPtx(std::string_view text, Code& code, const ErrorLog& log) {
  if (std::getenv("CUDA_DISABLE_PTX_JIT") != nullptr)
    return CUDA_ERROR_JIT_COMPILATION_DISABLED;
  code.bytes = text;
  const auto header = images::ReadPtxHeader(text);
  if (!header.ok()) return CUDA_ERROR_INVALID_IMAGE;
  if (header->version.FirstCudaVersion() > DriverVersion())
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  auto info = images::ReadPtx(text);
  std::string error(info.status().message());
  if (error.empty())
    error = images::CheckPtxFits(header->target, CurrentContext()->target)
                .message();
  if (!std::ranges::all_of(text, absl::ascii_isascii))
    error = "fatal: Unexpected non-ASCII character encountered";
  if (absl::StrContains(text, "no_such_instruction"))
    error = "error: unknown instruction 'no_such_instruction'";
  // In relocatable code, it takes a visible function to need every register.
  if (code.linked && absl::StrContains(text, ".visible .func") &&
      absl::StrContains(text, ".maxntid 1024"))
    error = "error: a kernel calls a function with too many registers";
  log.Write(error);
  if (!error.empty()) return CUDA_ERROR_INVALID_PTX;
  code.info = *std::move(info);
  return CUDA_SUCCESS;
}

// From a kernel's name to the next kernel's.
std::string_view EntryText(std::string_view ptx, const std::string& kernel) {
  const size_t start = ptx.find(absl::StrCat(".entry ", kernel, "("));
  if (start == std::string_view::npos) return {};
  return ptx.substr(start, ptx.find(".entry ", start + 1) - start);
}

struct Link : Object {
  static constexpr char kKind[] = "link";

  ErrorLog log;
  std::string output;
};

DRIVER_FUNCTION(LinkCreate, 6050, kInContext, unsigned count,
                CUjit_option* options, void** values, CUlinkState* handle) {
  auto link = std::make_shared<Link>();
  link->log = ErrorLog(count, options, values);
  Give(handle, std::move(link));
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(LinkAddData, 6050, kInContext, CUlinkState handle,
                CUjitInputType type, void* data, size_t size,
                const char* /*name*/, unsigned /*count*/,
                CUjit_option* /*options*/, void** /*values*/) {
  const auto link = Get<Link>(handle);
  if (!link->output.empty()) return CUDA_ERROR_NOT_SUPPORTED;  // A second unit.
  const auto* text = static_cast<const char*>(data);
  if (type == CU_JIT_INPUT_CUBIN) {
    link->output.assign(text, size);
    link->output[offsetof(Elf64_Ehdr, e_type)] = ET_EXEC;
    return CUDA_SUCCESS;
  }
  if (type != CU_JIT_INPUT_PTX) return CUDA_ERROR_NOT_SUPPORTED;
  if (size == 0 || text[size - 1] != '\0') Violation("PTX has no final NUL");
  Code code;
  code.linked = true;
  CHECK_RESULT(ReadPtx(text, code, link->log));
  link->output = absl::StrCat(kLinked, text);
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(LinkComplete, 5050, kInContext, CUlinkState handle,
                void** output, size_t* size) {
  const auto link = Get<Link>(handle);
  *output = link->output.data();
  *size = link->output.size() + 1;
  return CUDA_SUCCESS;
}

DRIVER_FUNCTION(LinkDestroy, 5050, kInContext | kDestroys, CUlinkState link) {
  Destroy(*Get<Link>(link));
  return CUDA_SUCCESS;
}

}  // namespace

uint32_t Code::StaticSharedBytes(const std::string& kernel) const {
  if (images::IsCubin(bytes)) {
    const images::ElfFile elf = *images::ReadElf(bytes);
    const images::ElfSection* section = elf.FindSection(".nv.shared." + kernel);
    return section == nullptr ? 0 : section->size;
  }
  // Arrays, as in `.shared .align 4 .b8 name[256];`.
  const std::string_view text = EntryText(bytes, kernel);
  uint32_t total = 0;
  for (size_t at = 0;
       (at = text.find(".shared .align", at + 1)) != std::string_view::npos;) {
    const size_t end = text.find_first_of("[;", at);
    if (text[end] == '[') total += std::atoi(&text[end + 1]);
  }
  return total;
}

bool Code::WaitsByItself(const std::string& kernel) const {
  return EntryText(bytes, kernel).find("griddepcontrol.wait") !=
         std::string_view::npos;
}

// A kernel with setmaxnreg starts with all that .maxnreg allows, except in
// relocatable code, where the instruction is ignored.
int Code::Registers(const std::string& kernel) const {
  constexpr std::string_view kLimit = ".maxnreg ";
  const std::string_view text = EntryText(bytes, kernel);
  const size_t limit = text.find(kLimit);
  if (linked || limit == text.npos || !absl::StrContains(text, "setmaxnreg"))
    return 32;
  return std::atoi(&text[limit + kLimit.size()]);
}

ErrorLog::ErrorLog(unsigned count, const CUjit_option* options,
                   void* const* values) {
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
      buffer_ = static_cast<char*>(values[i]);
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      size_ = reinterpret_cast<size_t>(values[i]);
  }
}

void ErrorLog::Write(const std::string& text) const {
  std::snprintf(buffer_, size_, "%s", text.c_str());
}

CUresult ReadCode(const void* image, Code& code, const ErrorLog& log) {
  const auto* bytes = static_cast<const char*>(image);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) == 0) {
    CHECK_RESULT(ReadCubin(bytes, code));
  } else {
    std::string_view text = bytes;
    code.linked = absl::ConsumePrefix(&text, kLinked);
    CHECK_RESULT(ReadPtx(text, code, log));
  }
  code.twin = Twins::Global().Of(code);
  return CUDA_SUCCESS;
}

void AddTwin(std::string_view image, std::string_view host_object) {
  Twins::Global().Add(image, host_object);
}

}  // namespace stream_executor::inline v1::stand_in_cuda
