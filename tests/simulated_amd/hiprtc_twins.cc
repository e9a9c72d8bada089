// Stands in front of AMD's hiprtc. When that has compiled a portable kernel,
// the same text is compiled for the host, and joins the code object as its
// twin.

#include <elf.h>
#include <hip/hiprtc.h>

#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "stream_executor/tests/simulated_amd/agents.h"
#include "stream_executor/tests/simulated_amd/executables.h"
#include "stream_executor/tests/simulated_amd/hip_runtime.h"
#include "stream_executor/tests/twins/compile.h"

#define SE_IN_HIP(function) FindInHip<decltype(&::function)>(#function)

namespace stream_executor::inline v1::simulated_amd {
namespace {

struct Program {
  std::string source;
  std::string code;
};

// A later program at the same address replaces the entry.
Program& EntryOf(hiprtcProgram program) {
  static std::mutex mutex;
  static auto* const programs = new std::map<hiprtcProgram, Program>;
  const std::lock_guard lock(mutex);
  return (*programs)[program];
}

// The section headers move to the end, where there is room for one more.
void AppendTwinSection(std::string& elf, std::string_view twin) {
  Elf64_Ehdr header;
  std::memcpy(&header, elf.data(), sizeof(header));
  const std::string sections =
      elf.substr(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  Elf64_Shdr section = {};
  section.sh_type = kTwinSectionType;
  section.sh_offset = elf.size();
  section.sh_size = twin.size();
  elf += twin;
  elf.resize((elf.size() + 7) / 8 * 8);
  header.e_shoff = elf.size();
  ++header.e_shnum;
  elf += sections;
  elf.append(reinterpret_cast<const char*>(&section), sizeof(section));
  std::memcpy(elf.data(), &header, sizeof(header));
}

}  // namespace

extern "C" {

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source,
                                 const char* name, int count,
                                 const char** headers, const char** names) {
  const hiprtcResult result = SE_IN_HIP(hiprtcCreateProgram)(
      program, source, name, count, headers, names);
  if (result == HIPRTC_SUCCESS) EntryOf(*program) = {source, ""};
  return result;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram handle, int count,
                                  const char** options) {
  size_t size = 0;
  hiprtcResult result = SE_IN_HIP(hiprtcCompileProgram)(handle, count, options);
  if (result == HIPRTC_SUCCESS)
    result = SE_IN_HIP(hiprtcGetCodeSize)(handle, &size);
  if (result != HIPRTC_SUCCESS) return result;
  Program& program = EntryOf(handle);
  program.code.resize(size);
  result = SE_IN_HIP(hiprtcGetCode)(handle, program.code.data());
  if (result != HIPRTC_SUCCESS) return result;
  const absl::Status status =
      twins::CompileTwin(program.source, absl::MakeSpan(options, count),
                         [&](std::string_view twin) {
                           AppendTwinSection(program.code, twin);
                           return absl::OkStatus();
                         });
  if (!status.ok()) Stop(status.message());
  return result;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* size) {
  *size = EntryOf(program).code.size();
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  const std::string& bytes = EntryOf(program).code;
  bytes.copy(code, bytes.size());
  return HIPRTC_SUCCESS;
}

}  // extern "C"
}  // namespace stream_executor::inline v1::simulated_amd
