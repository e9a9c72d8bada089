// The formats are those of LLVM's "User Guide for AMDGPU Backend".

#include "stream_executor/platform/images/amdgpu.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/elf.h"
#include "stream_executor/platform/images/image_info.h"
#include "stream_executor/platform/images/message_pack.h"
#include "stream_executor/platform/images/parameter_types.h"

namespace stream_executor::inline v1::images {
namespace {

constexpr uint32_t kMetadataNote = 32;  // NT_AMDGPU_METADATA.

// Each generic target, and the processors that run it.
constexpr std::pair<std::string_view, std::string_view> kGenericTargets[] = {
    {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
    {"gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"},
    {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
    {"gfx10-3-generic",
     "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
    {"gfx11-generic",
     "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154"},
    {"gfx11-7-generic", "gfx1170 gfx1171 gfx1172"},
    {"gfx12-generic", "gfx1200 gfx1201"},
    {"gfx12-5-generic", "gfx1250 gfx1251"},
    {"gfx13-generic", "gfx1310"},
};

// The numbers in the ELF header's flags. Only they name the target in version
// 3, and in much code that was assembled by hand.
constexpr std::pair<uint32_t, std::string_view> kProcessors[] = {
    {0x28, "gfx801"},          {0x29, "gfx802"},
    {0x2a, "gfx803"},          {0x2b, "gfx810"},
    {0x2c, "gfx900"},          {0x2d, "gfx902"},
    {0x2e, "gfx904"},          {0x2f, "gfx906"},
    {0x30, "gfx908"},          {0x31, "gfx909"},
    {0x32, "gfx90c"},          {0x33, "gfx1010"},
    {0x34, "gfx1011"},         {0x35, "gfx1012"},
    {0x36, "gfx1030"},         {0x37, "gfx1031"},
    {0x38, "gfx1032"},         {0x39, "gfx1033"},
    {0x3c, "gfx805"},          {0x3d, "gfx1035"},
    {0x3e, "gfx1034"},         {0x3f, "gfx90a"},
    {0x40, "gfx940"},          {0x41, "gfx1100"},
    {0x42, "gfx1013"},         {0x43, "gfx1150"},
    {0x44, "gfx1103"},         {0x45, "gfx1036"},
    {0x46, "gfx1101"},         {0x47, "gfx1102"},
    {0x48, "gfx1200"},         {0x49, "gfx1250"},
    {0x4a, "gfx1151"},         {0x4b, "gfx941"},
    {0x4c, "gfx942"},          {0x4e, "gfx1201"},
    {0x4f, "gfx950"},          {0x51, "gfx9-generic"},
    {0x52, "gfx10-1-generic"}, {0x53, "gfx10-3-generic"},
    {0x54, "gfx11-generic"},   {0x55, "gfx1152"},
    {0x58, "gfx1153"},         {0x59, "gfx12-generic"},
    {0x5a, "gfx1251"},         {0x5f, "gfx9-4-generic"},
};

bool RunsOn(std::string_view code, std::string_view device) {
  for (const auto& [generic, members] : kGenericTargets) {
    if (code != generic) continue;
    for (const std::string_view member : absl::StrSplit(members, ' ')) {
      if (member == device) return true;
    }
  }
  return code == device;
}

uint32_t ReadSize(MessagePackReader& reader) {
  return static_cast<uint32_t>(
      std::min<uint64_t>(reader.Unsigned(), UINT32_MAX));
}

void ReadParameters(MessagePackReader& reader, KernelInfo& kernel) {
  std::vector<ParameterInfo>& parameters = kernel.parameters.emplace();
  kernel.parameter_offsets.clear();
  for (auto left = reader.ArraySize(); left > 0 && reader.ok(); --left) {
    ParameterInfo parameter;
    uint32_t offset = 0;
    std::string_view passing;
    for (auto keys = reader.MapSize(); keys > 0 && reader.ok(); --keys) {
      const std::string_view key = reader.String();
      if (key == ".size") {
        parameter.size = ReadSize(reader);
      } else if (key == ".offset") {
        offset = ReadSize(reader);
      } else if (key == ".value_kind") {
        passing = reader.String();
      } else if (key == ".type_name") {
        parameter.type = ParameterTypeNamed(reader.String());
      } else {
        reader.Skip();
      }
    }
    if (passing.starts_with("hidden_")) continue;
    if (passing == "global_buffer") {
      parameter.type.kind = ParameterKind::kPointer;
    } else if (passing != "by_value") {
      parameter.type = {};
    }
    parameters.push_back(parameter);
    kernel.parameter_offsets.push_back(offset);
  }
}

std::optional<std::array<uint32_t, 3>> ReadShape(MessagePackReader& reader) {
  std::array<uint32_t, 3> shape = {};
  const uint64_t count = reader.ArraySize();
  for (uint64_t i = 0; i < count && reader.ok(); ++i) {
    shape[i % 3] = ReadSize(reader);
  }
  if (count != 3 || shape[0] == 0) return std::nullopt;
  return shape;
}

KernelInfo ReadKernel(MessagePackReader& reader) {
  KernelInfo kernel;
  bool takes_nothing = false;
  for (auto keys = reader.MapSize(); keys > 0 && reader.ok(); --keys) {
    const std::string_view key = reader.String();
    if (key == ".name") {
      kernel.name = reader.String();
    } else if (key == ".args") {
      ReadParameters(reader, kernel);
    } else if (key == ".kernarg_segment_size") {
      takes_nothing = reader.Unsigned() == 0;
    } else if (key == ".max_flat_workgroup_size") {
      kernel.max_threads = ReadSize(reader);
    } else if (key == ".reqd_workgroup_size") {
      kernel.required_threads = ReadShape(reader);
    } else {
      reader.Skip();
    }
  }
  if (takes_nothing && !kernel.parameters) kernel.parameters.emplace();
  return kernel;
}

absl::Status ReadMetadata(std::string_view note, ImageInfo& image) {
  MessagePackReader reader(note);
  for (auto keys = reader.MapSize(); keys > 0 && reader.ok(); --keys) {
    const std::string_view key = reader.String();
    if (key == "amdhsa.target") {
      image.target = reader.String();
    } else if (key == "amdhsa.kernels") {
      for (auto left = reader.ArraySize(); left > 0 && reader.ok(); --left) {
        KernelInfo kernel = ReadKernel(reader);
        if (!kernel.name.empty()) image.kernels.push_back(std::move(kernel));
      }
    } else {
      reader.Skip();
    }
  }
  if (reader.ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "damaged AMD code object: its metadata note isn't valid MessagePack");
}

// From version 4, a feature has two bits: absent, any, off and on. Version 3
// has one bit for on.
std::optional<bool> Feature(const ElfFile& elf, int old_bit, int first_bit) {
  if (elf.abi_version == 1)
    return (elf.flags >> old_bit & 1) != 0 ? std::optional(true) : std::nullopt;
  const uint32_t setting = elf.flags >> first_bit & 3;
  return setting < 2 ? std::nullopt : std::optional(setting == 3);
}

absl::StatusOr<AmdgpuTarget> TargetFromFlags(const ElfFile& elf) {
  if (elf.abi_version == 0) {
    return absl::InvalidArgumentError(
        "the AMD code object is older than version 3; build it as code object "
        "version 4 or later");
  }
  for (const auto& [machine, processor] : kProcessors) {
    if ((elf.flags & 0xff) != machine) continue;
    return AmdgpuTarget{.processor = std::string(processor),
                        .sramecc = Feature(elf, 9, 10),
                        .xnack = Feature(elf, 8, 8)};
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the AMD code object names no target in its metadata, and its header has "
      "the unknown processor 0x",
      absl::Hex(elf.flags & 0xff)));
}

// Kernel descriptors, and markers that the toolchain adds and nothing writes.
bool IsToolchainSymbol(std::string_view name) {
  return name.ends_with(".kd") || name.starts_with("__hip_cuid_") ||
         name.starts_with("__oclc_") ||
         name.find("__amdgcn_name_expr_") != name.npos;
}

absl::Status ReadGlobals(const ElfFile& elf, ImageInfo& image) {
  // The runtime finds only dynamic symbols. The host can write those that lie
  // in read-only sections too: that is where __constant__ variables go.
  SE_ASSIGN_OR_RETURN(const auto symbols,
                      elf.Symbols(ElfSymbolTable::kDynamic));
  std::vector<uint64_t> marker_bytes(elf.sections.size());
  image.stateful = symbols.empty();
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.type != STT_OBJECT) continue;
    if (IsToolchainSymbol(symbol.name)) {
      if (symbol.section < marker_bytes.size()) {
        marker_bytes[symbol.section] += symbol.size;
      }
      continue;
    }
    image.stateful = true;
    if (symbol.section == SHN_UNDEF) continue;
    image.globals.push_back({std::string(symbol.name), symbol.size});
  }
  // A static variable has no dynamic symbol, but takes room in a section.
  for (size_t i = 0; i < elf.sections.size(); ++i) {
    const ElfSection& section = elf.sections[i];
    const bool loaders = section.type == SHT_DYNAMIC ||
                         section.name == ".got" ||
                         section.name == ".relro_padding";
    if ((section.flags & SHF_WRITE) != 0 && !loaders &&
        section.size > marker_bytes[i]) {
      image.stateful = true;
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string AmdgpuTarget::ToString() const {
  std::string text = processor;
  if (sramecc) text += *sramecc ? ":sramecc+" : ":sramecc-";
  if (xnack) text += *xnack ? ":xnack+" : ":xnack-";
  return text;
}

absl::StatusOr<AmdgpuTarget> ParseAmdgpuTarget(std::string_view text) {
  const auto invalid = [&] {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", absl::CHexEscape(text.substr(0, 80)),
        "' isn't an AMD GPU target such as gfx942 or gfx90a:xnack-"));
  };
  const size_t start = text.find("gfx");
  if (start == std::string_view::npos) return invalid();
  AmdgpuTarget target;
  for (const std::string_view part : absl::StrSplit(text.substr(start), ':')) {
    if (target.processor.empty()) {
      target.processor = part;
    } else if (part == "sramecc+" || part == "sramecc-") {
      target.sramecc = part.back() == '+';
    } else if (part == "xnack+" || part == "xnack-") {
      target.xnack = part.back() == '+';
    } else {
      return invalid();
    }
  }
  const auto in_name = [](char c) {
    return absl::ascii_isalnum(c) || c == '-';
  };
  if (target.processor == "gfx" ||
      !std::ranges::all_of(target.processor, in_name)) {
    return invalid();
  }
  return target;
}

absl::Status CheckAmdgpuFits(const AmdgpuTarget& code,
                             const AmdgpuTarget& device) {
  std::string_view reason;
  if (!RunsOn(code.processor, device.processor)) {
    reason = " is for another processor than ";
  } else if (code.sramecc && code.sramecc != device.sramecc) {
    reason = " needs another sramecc setting than ";
  } else if (code.xnack && code.xnack != device.xnack) {
    reason = " needs another xnack setting than ";
  } else {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat("code object ", code.ToString(), reason, device.ToString()));
}

int AmdgpuTargetDistance(const AmdgpuTarget& code) {
  return (code.processor.ends_with("-generic") ? 3 : 0) +
         (code.sramecc ? 0 : 1) + (code.xnack ? 0 : 1);
}

bool IsAmdgpuCodeObject(std::string_view bytes) {
  return ElfMachine(bytes) == kElfMachineAmdgpu;
}

absl::StatusOr<ImageInfo> ReadAmdgpuCodeObject(std::string_view bytes) {
  if (!IsAmdgpuCodeObject(bytes)) {
    return absl::InvalidArgumentError(
        "not an AMD code object: it isn't an ELF file for an AMD GPU");
  }
  SE_ASSIGN_OR_RETURN(const ElfFile elf, ReadElf(bytes));
  SE_ASSIGN_OR_RETURN(const std::vector<ElfNote> notes, elf.Notes());
  ImageInfo image;
  image.format = "hsaco";
  // A file linked from several objects has a note from each.
  for (const ElfNote& note : notes) {
    if (note.name != "AMDGPU" || note.type != kMetadataNote) continue;
    SE_RETURN_IF_ERROR(ReadMetadata(note.data, image));
  }
  SE_ASSIGN_OR_RETURN(const AmdgpuTarget target,
                      image.target.empty() ? TargetFromFlags(elf)
                                           : ParseAmdgpuTarget(image.target));
  image.target = target.ToString();
  SE_RETURN_IF_ERROR(ReadGlobals(elf, image));
  return image;
}

}  // namespace stream_executor::inline v1::images
