// Makes an object file such as nvcc and hipcc write, with no host code.

#ifndef STREAM_EXECUTOR_TESTS_SUPPORT_HOST_OBJECT_H_
#define STREAM_EXECUTOR_TESTS_SUPPORT_HOST_OBJECT_H_

#include <elf.h>

#include <string>
#include <string_view>

namespace stream_executor::inline v1 {

inline std::string HostObjectWith(const std::string& section,
                                  std::string_view contents) {
  const std::string names = '\0' + section + '\0';
  const Elf64_Ehdr header = {
      .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_machine = EM_X86_64,
      .e_version = EV_CURRENT,
      .e_entry = 0,
      .e_phoff = 0,
      .e_shoff = sizeof(Elf64_Ehdr),
      .e_flags = 0,
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_phentsize = 0,
      .e_phnum = 0,
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = 3,
      .e_shstrndx = 1};
  Elf64_Shdr sections[3] = {};
  sections[1].sh_type = SHT_STRTAB;
  sections[1].sh_offset = sizeof(header) + sizeof(sections);
  sections[1].sh_size = names.size();
  sections[2].sh_name = 1;
  sections[2].sh_type = SHT_PROGBITS;
  sections[2].sh_offset = sections[1].sh_offset + names.size();
  sections[2].sh_size = contents.size();
  return std::string(reinterpret_cast<const char*>(&header), sizeof(header))
      .append(reinterpret_cast<const char*>(sections), sizeof(sections))
      .append(names)
      .append(contents);
}

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_TESTS_SUPPORT_HOST_OBJECT_H_
