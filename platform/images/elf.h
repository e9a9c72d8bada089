// Reads 64-bit little-endian ELF: cubins, AMD code objects and shared objects.
//
//   SE_ASSIGN_OR_RETURN(ElfFile elf, ReadElf(bytes));
//   const ElfSection* text = elf.FindSection(".text");
//
// No driver's loader takes a length, and dlopen raises SIGBUS on a short file,
// so ReadElf is also the check to make before handing bytes to one. Types and
// flags are the numbers of the ELF specification (SHT_*, SHF_*, PT_*, STT_*).

#ifndef STREAM_EXECUTOR_PLATFORM_IMAGES_ELF_H_
#define STREAM_EXECUTOR_PLATFORM_IMAGES_ELF_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace stream_executor::inline v1::images {

inline constexpr uint16_t kElfMachineCuda = 190;
inline constexpr uint16_t kElfMachineAmdgpu = 224;

struct ElfSection {
  std::string_view name;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t address = 0;
  uint64_t size = 0;  // In memory.
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t alignment = 0;
  std::string_view data;  // Empty if the section takes no room in the file.
};

struct ElfSegment {
  uint32_t type = 0;
  uint32_t flags = 0;
  uint64_t address = 0;
  uint64_t size = 0;  // In memory.
  uint64_t alignment = 0;
  std::string_view data;
};

struct ElfSymbol {
  std::string_view name;
  uint64_t value = 0;
  uint64_t size = 0;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t other = 0;
  uint16_t section = 0;  // 0 if undefined. May be a reserved number.
};

struct ElfNote {
  std::string_view name;  // Without its NUL.
  uint32_t type = 0;
  std::string_view data;
};

enum class ElfSymbolTable : uint8_t { kStatic, kDynamic };

// A checked view of an ELF file. It borrows the bytes given to ReadElf.
struct ElfFile {
  // The first section of that name, or null.
  const ElfSection* FindSection(std::string_view name) const;

  // The entries of .symtab or .dynsym in order; none if the table is absent.
  absl::StatusOr<std::vector<ElfSymbol>> Symbols(ElfSymbolTable table) const;

  // The notes of the note sections or, if there are none, the note segments.
  absl::StatusOr<std::vector<ElfNote>> Notes() const;

  // The file's bytes that a loader would map at [address, address + size).
  absl::StatusOr<std::string_view> BytesAtAddress(uint64_t address,
                                                  uint64_t size) const;

  std::string_view bytes;
  uint8_t os_abi = 0;
  uint8_t abi_version = 0;
  uint16_t type = 0;
  uint16_t machine = 0;
  uint32_t flags = 0;
  std::vector<ElfSection> sections;
  std::vector<ElfSegment> segments;
};

// Whether `bytes` start with ELF's magic number.
bool IsElf(std::string_view bytes);

// The machine that an ELF header names, or 0 if `bytes` don't start with one.
uint16_t ElfMachine(std::string_view bytes);

// Fails unless every header, section and segment lies within `bytes`.
absl::StatusOr<ElfFile> ReadElf(std::string_view bytes);

}  // namespace stream_executor::inline v1::images

#endif  // STREAM_EXECUTOR_PLATFORM_IMAGES_ELF_H_
