#include "stream_executor/platform/images/elf.h"

#include <elf.h>

#include <cstddef>
#include <string>

#include "gtest/gtest.h"
#include "stream_executor/platform/images/test_samples.h"

namespace stream_executor::inline v1::images {
namespace {

std::string Object() { return Sample("triton_softmax/softmax.gfx942.hsaco"); }

TEST(Elf, ReadsSectionsSymbolsAndNotes) {
  const std::string bytes = Object();
  const ElfFile elf = ReadElf(bytes).value();
  EXPECT_EQ(elf.machine, kElfMachineAmdgpu);
  EXPECT_EQ(elf.FindSection(".text")->data, bytes.substr(0x600, 0x940));
  EXPECT_EQ(elf.FindSection(".absent"), nullptr);
  EXPECT_EQ(elf.Symbols(ElfSymbolTable::kDynamic).value().at(1).name,
            "softmax");
  EXPECT_EQ(elf.Notes().value().at(0).name, "AMDGPU");
}

TEST(Elf, MapsAddressesThroughSegments) {
  const std::string bytes = Object();
  const ElfFile elf = ReadElf(bytes).value();
  EXPECT_EQ(elf.BytesAtAddress(0x1604, 8).value(), bytes.substr(0x604, 8));
  EXPECT_TRUE(Fails(elf.BytesAtAddress(0x1604, ~0ULL).status(), "no segment"));
}

TEST(Elf, FindsNotesWithoutASectionTable) {
  std::string bytes = Object();
  Store<uint64_t>(bytes, offsetof(Elf64_Ehdr, e_shoff), 0);
  EXPECT_EQ(ReadElf(bytes).value().Notes().value().at(0).name, "AMDGPU");
}

TEST(Elf, RefusesOffsetsThatOverflow) {
  std::string bytes = Object();
  Store<uint64_t>(bytes, offsetof(Elf64_Ehdr, e_phoff), ~0ULL - 8);
  EXPECT_TRUE(Fails(ReadElf(bytes).status(), "segment table"));
}

TEST(Elf, SaysThatAShortFileIsTruncated) {
  EXPECT_TRUE(Fails(ReadElf(Object().substr(0, 3000)).status(), "truncated"));
}

}  // namespace

}  // namespace stream_executor::inline v1::images
