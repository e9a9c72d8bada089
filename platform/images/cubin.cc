// NVIDIA doesn't document the sections read here. The numbers below are what
// ptxas writes, and the tests hold them to its output.

#include "stream_executor/platform/images/cubin.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/bytes.h"
#include "stream_executor/platform/images/compiler_data.h"
#include "stream_executor/platform/images/cuda_target.h"
#include "stream_executor/platform/images/elf.h"
#include "stream_executor/platform/images/image_info.h"

namespace stream_executor::inline v1::images {
namespace {

constexpr uint8_t kEntryFlag = 0x10;     // In a symbol's st_other.
constexpr uint8_t kCudaObjectType = 13;  // A variable in a relocatable cubin.

// Of a variable's initial value. Symbols may overlap, so there must be a limit.
constexpr uint64_t kMaxExaminedBytes = 256;

// Attributes in .nv.info.<kernel>.
constexpr uint8_t kMaxThreads = 0x05;
constexpr uint8_t kRequiredThreads = 0x10;
constexpr uint8_t kParameter = 0x17;
constexpr uint8_t kParameterBytes = 0x19;
constexpr uint8_t kRequiredCluster = 0x3d;
constexpr uint8_t kLargeParameter = 0x45;  // Once they total over 4 KiB.
constexpr uint8_t kBlocksAreClusters = 0x5b;

// An attribute in .nv.compat.
constexpr uint8_t kArchitectureSpecific = 0x09;

struct Attribute {
  uint8_t id;
  std::string_view value;
};

// Each attribute is a format, an ID and two bytes: the value itself or, in
// format 4, the length of the value that follows.
absl::StatusOr<std::vector<Attribute>> ReadAttributes(std::string_view data) {
  std::vector<Attribute> attributes;
  while (data.size() >= 4) {
    Attribute attribute{Load<uint8_t>(data, 1), data.substr(2, 2)};
    size_t length = 0;
    if (data[0] == 4) {
      length = Load<uint16_t>(data, 2);
      SE_ASSIGN_OR_RETURN(attribute.value,
                          SliceOrError(data, 4, length, "a cubin's attribute"));
    }
    attributes.push_back(attribute);
    data.remove_prefix(4 + length);
  }
  return attributes;
}

absl::StatusOr<CudaTarget> ReadTarget(const ElfFile& elf) {
  // ABI version 8, which CUDA 13 uses for every target, moved the fields.
  const bool new_abi = elf.abi_version >= 8;
  const int number = static_cast<int>((elf.flags >> (new_abi ? 8 : 0)) & 0xff);
  if (number < 10) {
    return absl::InvalidArgumentError("the cubin's header names no target");
  }
  bool specific = (elf.flags & (new_abi ? 0x8 : 0x800)) != 0;
  if (const ElfSection* compat = elf.FindSection(".nv.compat")) {
    SE_ASSIGN_OR_RETURN(const auto attributes, ReadAttributes(compat->data));
    for (const Attribute& attribute : attributes) {
      if (attribute.id != kArchitectureSpecific) continue;
      specific = Load<uint8_t>(attribute.value, 0) != 0;
    }
  }
  return CudaTarget{number / 10, number % 10,
                    specific && number >= 90 ? CudaTarget::Suffix::kArchitecture
                                             : CudaTarget::Suffix::kNone};
}

absl::Status ReadKernelAttributes(std::string_view data, KernelInfo& kernel) {
  SE_ASSIGN_OR_RETURN(const auto attributes, ReadAttributes(data));
  std::vector<std::pair<uint16_t, ParameterInfo>> listed;  // By ordinal.
  bool takes_arguments = false;
  bool blocks_are_clusters = false;
  for (const auto& [id, value] : attributes) {
    const auto words = Load<std::array<uint32_t, 3>>(value, 0);
    switch (id) {
      case kParameter:
        listed.push_back({Load<uint16_t>(value, 4), {.size = words[2] >> 18}});
        // The space that it points into, if the PTX declared one.
        if ((words[2] & 0xf00) != 0)
          listed.back().second.type.kind = ParameterKind::kPointer;
        break;
      case kLargeParameter:
        listed.push_back(
            {Load<uint16_t>(value, 4), {.size = words[2] & 0xffff}});
        break;
      case kParameterBytes:
        takes_arguments = Load<uint16_t>(value, 0) != 0;
        break;
      case kMaxThreads:
        kernel.max_threads = words[0] * words[1] * words[2];
        break;
      case kRequiredThreads:
        kernel.required_threads = words;
        break;
      case kRequiredCluster:
        kernel.required_cluster = words;
        break;
      case kBlocksAreClusters:
        blocks_are_clusters = true;
        break;
      default:
        break;
    }
  }
  // Its grid counts clusters, so needn't divide by their shape.
  if (blocks_are_clusters) kernel.required_cluster.reset();
  // Parameters in an encoding that we don't know leave the signature unknown,
  // since a wrong one would refuse good launches.
  if (takes_arguments && listed.empty()) return absl::OkStatus();
  std::vector<ParameterInfo> parameters(listed.size());
  for (const auto& [ordinal, parameter] : listed) {
    if (ordinal >= parameters.size() || parameter.size == 0 ||
        parameters[ordinal].size != 0) {
      return absl::OkStatus();
    }
    parameters[ordinal] = parameter;
  }
  kernel.parameters = std::move(parameters);
  return absl::OkStatus();
}

absl::Status ReadKernels(const ElfFile& elf,
                         const std::vector<ElfSymbol>& symbols,
                         ImageInfo& image) {
  absl::flat_hash_map<std::string_view, std::string_view> attributes;
  for (const ElfSection& section : elf.sections) {
    std::string_view name = section.name;
    if (absl::ConsumePrefix(&name, ".nv.info."))
      attributes[name] = section.data;
  }
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.type != STT_FUNC || (symbol.other & kEntryFlag) == 0 ||
        symbol.section == SHN_UNDEF) {
      continue;
    }
    KernelInfo& kernel = image.kernels.emplace_back();
    kernel.name = symbol.name;
    // Extracted, so that repeated symbols can't have it read again and again.
    if (auto found = attributes.extract(symbol.name)) {
      SE_RETURN_IF_ERROR(ReadKernelAttributes(found.mapped(), kernel));
    }
  }
  return absl::OkStatus();
}

// Bank 3 is the program's. The others hold parameters, literals and addresses.
bool HoldsVariables(const ElfSection& section) {
  return section.name.starts_with(".nv.global") ||
         section.name.starts_with(".nv.constant3");
}

void ReadGlobals(const ElfFile& elf, const std::vector<ElfSymbol>& symbols,
                 ImageInfo& image) {
  image.stateful = symbols.empty();
  std::vector<bool> explained(elf.sections.size());
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.type == STT_SECTION || symbol.type == STT_FUNC ||
        symbol.type == STT_NOTYPE || symbol.name.starts_with(".nv.")) {
      continue;
    }
    if ((symbol.type != STT_OBJECT && symbol.type != kCudaObjectType) ||
        symbol.section == SHN_UNDEF || symbol.section >= elf.sections.size()) {
      image.stateful = true;  // A texture reference, or defined elsewhere.
      continue;
    }
    if (!HoldsVariables(elf.sections[symbol.section])) continue;
    explained[symbol.section] = true;
    const std::string_view bytes =
        Slice(elf.sections[symbol.section].data, symbol.value,
              std::min<uint64_t>(symbol.size, kMaxExaminedBytes))
            .value_or("");
    if (symbol.binding == STB_LOCAL && IsCompilerConstant(symbol.name, bytes))
      continue;
    image.globals.push_back({std::string(symbol.name), symbol.size});
    image.stateful = true;
  }
  for (size_t i = 0; i < elf.sections.size(); ++i) {
    const ElfSection& section = elf.sections[i];
    if (HoldsVariables(section) && section.size != 0 && !explained[i]) {
      image.stateful = true;
    }
  }
}

}  // namespace

bool IsCubin(std::string_view bytes) {
  return ElfMachine(bytes) == kElfMachineCuda;
}

absl::StatusOr<ImageInfo> ReadCubin(std::string_view bytes) {
  if (!IsCubin(bytes)) {
    return absl::InvalidArgumentError(
        "not a cubin: it isn't an ELF file for an NVIDIA GPU");
  }
  SE_ASSIGN_OR_RETURN(const ElfFile elf, ReadElf(bytes));
  SE_ASSIGN_OR_RETURN(const CudaTarget target, ReadTarget(elf));
  SE_ASSIGN_OR_RETURN(const auto symbols, elf.Symbols(ElfSymbolTable::kStatic));
  ImageInfo image;
  image.format = "cubin";
  image.relocatable = elf.type == ET_REL;
  image.target = target.ToString();
  SE_RETURN_IF_ERROR(ReadKernels(elf, symbols, image));
  ReadGlobals(elf, symbols, image);
  return image;
}

}  // namespace stream_executor::inline v1::images
