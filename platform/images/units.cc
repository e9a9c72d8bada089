#include "stream_executor/platform/images/units.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/elf.h"
#include "stream_executor/platform/images/fatbin.h"
#include "stream_executor/platform/images/offload_bundle.h"

namespace stream_executor::inline v1::images {
namespace {

constexpr std::string_view kLinkedFatbins = ".nv_fatbin";
constexpr std::string_view kUnlinkedFatbins = "__nv_relfatbin";
constexpr std::string_view kBundles = ".hip_fatbin";

bool IsHostCode(std::string_view bytes) {
  return IsElf(bytes) && ElfMachine(bytes) != kElfMachineCuda &&
         ElfMachine(bytes) != kElfMachineAmdgpu;
}

// Empty if there is no such section.
std::string_view SectionData(const ElfFile& elf, std::string_view name) {
  const ElfSection* section = elf.FindSection(name);
  return section == nullptr ? "" : section->data;
}

bool HasDeviceSection(std::string_view bytes, std::string_view name) {
  if (!IsHostCode(bytes)) return false;
  const absl::StatusOr<ElfFile> elf = ReadElf(bytes);
  if (!elf.ok() || SectionData(*elf, name).empty()) return false;
  const auto symbols = elf->Symbols(ElfSymbolTable::kDynamic);
  return !symbols.ok() ||
         std::ranges::count(*symbols, "se_host_module", &ElfSymbol::name) == 0;
}

// Padding lies between the units.
absl::StatusOr<std::vector<std::string_view>> SplitUnits(
    std::string_view rest, bool (*starts)(std::string_view),
    absl::StatusOr<std::string_view> (*first)(std::string_view)) {
  if (IsArchive(rest)) {
    return absl::InvalidArgumentError(
        "it is a static library; unpack its objects with 'ar x'");
  }
  std::vector<std::string_view> units;
  do {
    SE_ASSIGN_OR_RETURN(units.emplace_back(), first(rest));
    rest.remove_prefix(units.back().size());
    while (!rest.empty() && !starts(rest)) rest.remove_prefix(1);
  } while (!rest.empty());
  return units;
}

absl::Status NoDeviceCode(std::string_view section, std::string_view advice) {
  return absl::InvalidArgumentError(
      absl::StrCat("it is host code with no device code in a ", section,
                   " section", advice));
}

}  // namespace

absl::StatusOr<Units> FindFatbins(std::string_view bytes) {
  Units found;
  if (IsHostCode(bytes)) {
    SE_ASSIGN_OR_RETURN(const ElfFile elf, ReadElf(bytes));
    bytes = SectionData(elf, kLinkedFatbins);
    found.unlinked = bytes.empty();
    if (found.unlinked) bytes = SectionData(elf, kUnlinkedFatbins);
    if (bytes.empty()) return NoDeviceCode(kLinkedFatbins, "");
  }
  SE_ASSIGN_OR_RETURN(found.units, SplitUnits(bytes, IsFatbin, FirstFatbin));
  return found;
}

absl::StatusOr<Units> FindAmdUnits(std::string_view bytes) {
  if (IsHostCode(bytes)) {
    SE_ASSIGN_OR_RETURN(const ElfFile elf, ReadElf(bytes));
    bytes = SectionData(elf, kBundles);
    if (bytes.empty())
      return NoDeviceCode(kBundles,
                          "; code built with -fgpu-rdc must be linked first");
  }
  Units found = {.units = {bytes}};
  if (IsOffloadBundle(bytes) || IsArchive(bytes)) {
    SE_ASSIGN_OR_RETURN(found.units,
                        SplitUnits(bytes, IsOffloadBundle, FirstOffloadBundle));
  }
  return found;
}

bool HoldsFatbins(std::string_view bytes) {
  return HasDeviceSection(bytes, kLinkedFatbins) ||
         HasDeviceSection(bytes, kUnlinkedFatbins);
}

bool HoldsAmdUnits(std::string_view bytes) {
  return HasDeviceSection(bytes, kBundles);
}

}  // namespace stream_executor::inline v1::images
