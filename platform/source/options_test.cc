#include "stream_executor/platform/source/options.h"

#include "gtest/gtest.h"

namespace stream_executor::inline v1::internal {
namespace {

using Words = std::vector<std::string>;

TEST(CompilerOptions, EverySpellingGivesOneWordForEachOption) {
  const std::pair<Words, Words> cases[] = {
      {{" -DA=1  -DB=8\n", ""}, {"-DA=1", "-DB=8"}},
      {{"-D A= -U B -O3 -w -pipe --x=1"},
       {"-DA=", "-UB", "-O3", "-w", "-pipe", "--x=1"}},
      {{"-D", "A=1 -D", "B"}, {"-DA=1", "-DB"}},
      {{"-Imy inc -I \"a -Db\" -DA"}, {"-Imy inc", "-Ia -Db", "-DA"}},
      {{"-I", "a -Db"}, {"-Ia -Db"}},
      {{"-include my file.h -arch sm_90"},
       {"-include", "my file.h", "-arch", "sm_90"}},
  };
  for (const auto& [given, expected] : cases)
    EXPECT_EQ(SplitCompilerOptions(given).value(), expected);
}

TEST(CompilerOptions, AValueKeepsItsSpaces) {
  for (const std::string option :
       {"-DT=unsigned int", "-DX=a - b -1 -x", "-DX=a * -LIMIT",
        "-DX=(a -DELTA)", "-DS=\"a -Db\"", "--include-path=my inc",
        "--instantiate=k<a, -DEPTH>"})
    EXPECT_EQ(SplitCompilerOptions({option}).value(), Words{option});
}

TEST(CompilerOptions, AMissingValueIsAnError) {
  EXPECT_EQ(SplitCompilerOptions({"-DA -I"}).status().message(),
            "-I needs a folder");
  EXPECT_EQ(SplitCompilerOptions({"-D -DA"}).status().message(),
            "-D needs a macro");
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
