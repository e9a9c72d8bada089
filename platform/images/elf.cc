// Invariant: after ReadElf, every `data` and `name` lies within `bytes`.
//
// Sections and names may legally share bytes, so a small file could describe
// quadratic work. Their totals are therefore capped at a multiple of its size.

#include "stream_executor/platform/images/elf.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"
#include "stream_executor/platform/images/bytes.h"

namespace stream_executor::inline v1::images {
namespace {

constexpr uint64_t kMaxSharing = 16;

// NVIDIA's types for uninitialised global, local and shared memory in
// relocatable cubins. Like SHT_NOBITS, they have a size but no bytes.
constexpr uint32_t kCudaGlobal = SHT_LOPROC + 7;
constexpr uint32_t kCudaLocal = SHT_LOPROC + 9;
constexpr uint32_t kCudaShared = SHT_LOPROC + 10;
constexpr uint32_t kCudaReservedShared = SHT_LOPROC + 21;

absl::Status Damaged(std::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat("damaged ELF file: ", why));
}

// Hands out the names in a string table, up to a total length.
class StringTable {
 public:
  StringTable(std::string_view table, uint64_t file_size)
      : table_(table), budget_(file_size * kMaxSharing) {}

  absl::StatusOr<std::string_view> At(uint32_t offset) {
    if (offset == 0) return std::string_view();
    const size_t end = table_.find('\0', offset);
    if (end == std::string_view::npos) {
      return Damaged("a name lies outside its string table");
    }
    if (end - offset > budget_) return Damaged("its names overlap too much");
    budget_ -= end - offset;
    return table_.substr(offset, end - offset);
  }

 private:
  std::string_view table_;
  uint64_t budget_;
};

template <typename Entry>
absl::StatusOr<std::vector<Entry>> ReadTable(std::string_view bytes,
                                             uint64_t offset, uint64_t count,
                                             uint64_t entry_size,
                                             std::string_view what) {
  if (count == 0) return std::vector<Entry>();
  if (entry_size != sizeof(Entry) || count > kMaxImageBytes) {
    return Damaged(absl::StrCat(what, " has ", count, " entries of ",
                                entry_size, " bytes"));
  }
  SE_ASSIGN_OR_RETURN(const std::string_view table,
                      SliceOrError(bytes, offset, count * entry_size, what));
  std::vector<Entry> entries(count);
  for (size_t i = 0; i < count; ++i) {
    entries[i] = Load<Entry>(table, i * entry_size);
  }
  return entries;
}

bool HasBytes(const Elf64_Shdr& section, uint16_t machine) {
  const uint32_t type = section.sh_type;
  if (type == SHT_NULL || type == SHT_NOBITS) return false;
  return machine != kElfMachineCuda ||
         (type != kCudaGlobal && type != kCudaLocal && type != kCudaShared &&
          type != kCudaReservedShared);
}

absl::Status ReadSections(const Elf64_Ehdr& header, ElfFile& elf) {
  if (header.e_shoff == 0) return absl::OkStatus();
  // Numbers too large for the file's header are kept in section 0.
  const auto first = Load<Elf64_Shdr>(elf.bytes, header.e_shoff);
  const uint64_t count = header.e_shnum != 0
                             ? header.e_shnum
                             : std::max<uint64_t>(first.sh_size, 1);
  const uint32_t names_index =
      header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
  SE_ASSIGN_OR_RETURN(
      const std::vector<Elf64_Shdr> headers,
      ReadTable<Elf64_Shdr>(elf.bytes, header.e_shoff, count,
                            header.e_shentsize, "the ELF section table"));
  uint64_t total = 0;
  for (const Elf64_Shdr& section : headers) {
    std::string_view data;
    if (HasBytes(section, elf.machine)) {
      SE_ASSIGN_OR_RETURN(
          data, SliceOrError(elf.bytes, section.sh_offset, section.sh_size,
                             "an ELF section"));
    }
    total += data.size();
    elf.sections.push_back({.name = {},
                            .type = section.sh_type,
                            .flags = section.sh_flags,
                            .address = section.sh_addr,
                            .size = section.sh_size,
                            .link = section.sh_link,
                            .info = section.sh_info,
                            .alignment = section.sh_addralign,
                            .data = data});
  }
  if (total > elf.bytes.size() * kMaxSharing) {
    return Damaged("its sections overlap too much");
  }
  if (names_index == SHN_UNDEF) return absl::OkStatus();
  if (names_index >= count) return Damaged("its section names are missing");
  StringTable names(elf.sections[names_index].data, elf.bytes.size());
  for (size_t i = 0; i < count; ++i) {
    SE_ASSIGN_OR_RETURN(elf.sections[i].name, names.At(headers[i].sh_name));
  }
  return absl::OkStatus();
}

absl::Status ReadSegments(const Elf64_Ehdr& header, ElfFile& elf) {
  SE_ASSIGN_OR_RETURN(
      const std::vector<Elf64_Phdr> headers,
      ReadTable<Elf64_Phdr>(elf.bytes, header.e_phoff, header.e_phnum,
                            header.e_phentsize, "the ELF segment table"));
  uint64_t total = 0;
  for (const Elf64_Phdr& segment : headers) {
    std::string_view data;
    if (segment.p_filesz != 0) {
      SE_ASSIGN_OR_RETURN(
          data, SliceOrError(elf.bytes, segment.p_offset, segment.p_filesz,
                             "an ELF segment"));
    }
    total += data.size();
    elf.segments.push_back({.type = segment.p_type,
                            .flags = segment.p_flags,
                            .address = segment.p_vaddr,
                            .size = segment.p_memsz,
                            .alignment = segment.p_align,
                            .data = data});
  }
  if (total > elf.bytes.size() * kMaxSharing) {
    return Damaged("its segments overlap too much");
  }
  return absl::OkStatus();
}

absl::Status AppendNotes(std::string_view data, uint64_t alignment,
                         std::vector<ElfNote>& notes) {
  const uint64_t mask = alignment == 8 ? 7 : 3;
  for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= data.size();) {
    const auto header = Load<Elf64_Nhdr>(data, at);
    at += sizeof(header);
    const auto name = Slice(data, at, header.n_namesz);
    at = (at + header.n_namesz + mask) & ~mask;
    const auto body = Slice(data, at, header.n_descsz);
    at = (at + header.n_descsz + mask) & ~mask;
    if (!name || !body) return Damaged("a note runs past its section");
    notes.push_back({name->substr(0, name->find('\0')), header.n_type, *body});
  }
  return absl::OkStatus();
}

}  // namespace

const ElfSection* ElfFile::FindSection(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &ElfSection::name);
  return found == sections.end() ? nullptr : &*found;
}

absl::StatusOr<std::vector<ElfSymbol>> ElfFile::Symbols(
    ElfSymbolTable table) const {
  const uint32_t wanted =
      table == ElfSymbolTable::kStatic ? SHT_SYMTAB : SHT_DYNSYM;
  const auto section = std::ranges::find(sections, wanted, &ElfSection::type);
  std::vector<ElfSymbol> symbols;
  if (section == sections.end()) return symbols;
  if (section->link >= sections.size()) {
    return Damaged("its symbols' names are missing");
  }
  StringTable names(sections[section->link].data, bytes.size());
  symbols.resize(section->data.size() / sizeof(Elf64_Sym));
  for (size_t i = 0; i < symbols.size(); ++i) {
    const auto symbol = Load<Elf64_Sym>(section->data, i * sizeof(Elf64_Sym));
    SE_ASSIGN_OR_RETURN(const std::string_view name, names.At(symbol.st_name));
    symbols[i] = {
        .name = name,
        .value = symbol.st_value,
        .size = symbol.st_size,
        .type = static_cast<uint8_t>(ELF64_ST_TYPE(symbol.st_info)),
        .binding = static_cast<uint8_t>(ELF64_ST_BIND(symbol.st_info)),
        .other = symbol.st_other,
        .section = symbol.st_shndx};
  }
  return symbols;
}

absl::StatusOr<std::vector<ElfNote>> ElfFile::Notes() const {
  std::vector<ElfNote> notes;
  for (const ElfSection& section : sections) {
    if (section.type != SHT_NOTE) continue;
    SE_RETURN_IF_ERROR(AppendNotes(section.data, section.alignment, notes));
  }
  if (!notes.empty()) return notes;
  for (const ElfSegment& segment : segments) {
    if (segment.type != PT_NOTE) continue;
    SE_RETURN_IF_ERROR(AppendNotes(segment.data, segment.alignment, notes));
  }
  return notes;
}

absl::StatusOr<std::string_view> ElfFile::BytesAtAddress(uint64_t address,
                                                         uint64_t size) const {
  for (const ElfSegment& segment : segments) {
    if (segment.type != PT_LOAD || address < segment.address) continue;
    if (auto data = Slice(segment.data, address - segment.address, size)) {
      return *data;
    }
  }
  return Damaged(absl::StrCat("no segment holds ", size, " bytes at address 0x",
                              absl::Hex(address)));
}

bool IsElf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

absl::StatusOr<ElfFile> ReadElf(std::string_view bytes) {
  SE_RETURN_IF_ERROR(CheckImageSize(bytes));
  if (!IsElf(bytes)) return absl::InvalidArgumentError("not an ELF file");
  SE_RETURN_IF_ERROR(
      SliceOrError(bytes, 0, sizeof(Elf64_Ehdr), "the ELF header").status());
  const auto header = Load<Elf64_Ehdr>(bytes, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return absl::InvalidArgumentError(
        "the ELF file isn't 64-bit and little-endian");
  }
  ElfFile elf;
  elf.bytes = bytes;
  elf.os_abi = header.e_ident[EI_OSABI];
  elf.abi_version = header.e_ident[EI_ABIVERSION];
  elf.type = header.e_type;
  elf.machine = header.e_machine;
  elf.flags = header.e_flags;
  SE_RETURN_IF_ERROR(ReadSections(header, elf));
  SE_RETURN_IF_ERROR(ReadSegments(header, elf));
  return elf;
}

uint16_t ElfMachine(std::string_view bytes) {
  return IsElf(bytes) ? Load<uint16_t>(bytes, offsetof(Elf64_Ehdr, e_machine))
                      : 0;
}

}  // namespace stream_executor::inline v1::images
