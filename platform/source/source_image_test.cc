// The system's preprocessor is the judge: it must make the same of a source
// before and after its includes are inlined.

#include "stream_executor/platform/source/source_image.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace stream_executor::inline v1::internal {
namespace {

class SourceImage : public testing::Test {
 protected:
  void SetUp() override {
    std::string folder = testing::TempDir() + "/sourceXXXXXX";
    ASSERT_NE(mkdtemp(folder.data()), nullptr);
    ASSERT_EQ(chdir(folder.c_str()), 0);
    for (const char* name : {"app", "app/sub", "lib", "alone"})
      mkdir(name, 0700);
  }

  static void Write(const std::string& path, std::string_view text) {
    ASSERT_TRUE((std::ofstream(path, std::ios::binary) << text).flush());
  }

  // The tokens and the errors, without the spaces between them.
  static std::string Preprocess(const std::string& arguments) {
    std::FILE* pipe =
        popen(("c++ -std=c++20 -w -E -P " + arguments + " 2>&1").c_str(), "r");
    std::string output;
    for (int c = 0; (c = std::fgetc(pipe)) != EOF;) {
      if (c != ' ' && c != '\n') output += static_cast<char>(c);
    }
    pclose(pipe);
    return output;
  }

  static std::string Inlined(std::string_view text,
                             std::string_view path = "app/k.cc",
                             const std::vector<std::string>& options = {}) {
    const absl::StatusOr<std::string> result =
        MakeSelfContained(text, path, options);
    EXPECT_TRUE(result.ok()) << result.status();
    return result.value_or("");
  }

  static std::string Alone(const std::string& text,
                           const std::string& flags = "") {
    Write("alone/k.cc", text);
    return Preprocess("alone/k.cc " + flags);
  }

  static void ExpectSameMeaning(const std::string& text,
                                const std::string& flags = "") {
    const std::string source = text + "\nend __FILE__ __LINE__";
    Write("app/k.cc", source);
    const std::string expected = Preprocess("app/k.cc -Ilib " + flags);
    EXPECT_TRUE(absl::StrContains(expected, "end\"app/k.cc\"")) << expected;
    EXPECT_EQ(Alone(Inlined(source, "app/k.cc", {"-Ilib"}), flags), expected);
  }
};

TEST_F(SourceImage, NestedIncludesKeepTheirFilesAndLines) {
  Write("app/sub/a.h", "\n#include \"b.h\"\na __FILE__ __LINE__\n");
  Write("app/sub/b.h", "near __FILE__ __LINE__");
  Write("lib/b.h", "far");
  Write("lib/c.h",
        "\xEF\xBB\xBF#define C \\\r\n c\r\nC __FILE__ __LINE__ // \\");
  ExpectSameMeaning(
      "  #  include \"sub/a.h\" /* two\nlines */\n__LINE__\n"
      "#inc\\\nlude\"c.h\"\n");
}

TEST_F(SourceImage, LinesAreRightOnBothSidesOfACondition) {
  Write("app/a.h", "one\ntwo\nthree\n");
  for (const char* flags : {"", "-DA", "-DB"}) {
    ExpectSameMeaning(
        "#ifdef A\n#include \"a.h\"\n__LINE__\n#elif defined(B)\n__LINE__\n"
        "#else\n__FILE__ __LINE__\n#endif\n",
        flags);
  }
}

TEST_F(SourceImage, GuardedHeaderComesOnceWhicheverBranchIsTaken) {
  Write("app/once.h", "#pragma once\nonce\n#include \"guard.h\"\n");
  Write("app/guard.h",
        "#ifndef G\n#define G\nguard\n#include \"once.h\"\n#endif");
  Write("app/odd.h",
        "#if !defined(O)\n#define O\nodd\n#include \"odd.h\"\n#endif");
  for (const char* flags : {"", "-DA"}) {
    ExpectSameMeaning(
        "#ifdef A\n#include \"once.h\"\n#include \"guard.h\"\n#endif\nmiddle\n"
        "#include \"guard.h\"\n#include \"sub/../once.h\"\n#include \"odd.h\"\n"
        "#undef G\n#include \"guard.h\"\n",
        flags);
  }
}

TEST_F(SourceImage, UnguardedHeaderComesEachTime) {
  Write("app/row.h",
        "#ifndef SEEN\n#define SEEN\nfirst\n#else\nagain\n#endif\n");
  ExpectSameMeaning("#include \"row.h\"\n#include \"row.h\"\n");
}

TEST_F(SourceImage, CommentsAndStringsHoldNoDirectives) {
  Write("app/a.h", "included\n");
  ExpectSameMeaning(
      "/*\n#include \"a.h\"\n*/\n// \\\n#include \"a.h\"\n"
      "R\"x(\n)\"\n#include \"a.h\"\n)x\"\n"
      "\"\\\"/*\" '\"' 1'000 \"'/*\"\n/* first */ #include \"a.h\"\n");
}

TEST_F(SourceImage, SharedHeadersDontMultiply) {
  for (int i = 0; i < 40; ++i) {
    const std::string next = absl::StrCat("#include \"", i + 1, ".h\"\n");
    Write(absl::StrCat("app/", i, ".h"),
          absl::StrCat("#ifndef H", i, "\n#define H", i, "\n", next, next,
                       "#endif\n"));
  }
  EXPECT_LT(Inlined("#include \"0.h\"").size(), 10'000);
}

TEST_F(SourceImage, MissingIncludeFailsAtTheUsersLineOnlyIfReached) {
  const std::string text =
      Inlined("\n#ifdef A\n#include \"absent.h\"\n#endif\nok");
  EXPECT_EQ(Alone(text), "ok");
  EXPECT_TRUE(absl::StrContains(Alone(text, "-DA"), "app/k.cc:3:"));
}

TEST_F(SourceImage, EndlessCycleIsAnError) {
  Write("app/a.h", "#include \"a.h\"\n");
  EXPECT_TRUE(absl::StrContains(Alone(Inlined("#include \"a.h\"")),
                                "app/a.hincludesitself"));
}

TEST_F(SourceImage, FileNameStaysText) {
  EXPECT_EQ(Alone(Inlined("__FILE__ ok", "a\"\n#error\\b?\?/")),
            R"("a\"\n#error\\b)"
            "?\?/\"ok");
}

TEST_F(SourceImage, TextInMemoryIgnoresTheWorkingDirectory) {
  Write("a.h", "included\n");
  const std::string text = "#include \"a.h\"\n";
  EXPECT_FALSE(absl::StrContains(Inlined(text, ""), "included"));
  EXPECT_TRUE(absl::StrContains(Inlined(text, "", {"-I", "."}), "included"));
}

TEST_F(SourceImage, PortableKernelHeaderNeedsNoFile) {
  for (const char* include :
       {"#include \"stream_executor/platform/portable_kernel.h\"\n",
        "#include <stream_executor/platform/portable_kernel.h>\n"}) {
    const std::string text =
        Inlined(absl::StrCat(include, "SE_KERNEL(k, int n) __LINE__"));
    EXPECT_TRUE(
        Alone(text, "-D__OPENCL_VERSION__").ends_with("__kernelvoidk(intn)2"));
    const std::string host = Alone(text);
    EXPECT_TRUE(absl::StrContains(host, "structSeHostCall"));
    EXPECT_EQ(Alone(Inlined(text, "")), host);
  }
}

TEST_F(SourceImage, RefusesWhatIsNotText) {
  Write("app/a.h", std::string_view("a\0b", 3));
  EXPECT_EQ(MakeSelfContained("#include \"a.h\"", "app/k.cc", {}).status(),
            absl::InvalidArgumentError(
                "app/a.h isn't source text: it holds a zero byte"));
  EXPECT_EQ(Alone(Inlined(std::string_view("ok\0", 3))), "ok");
}

TEST_F(SourceImage, DoesntWaitForAPipe) {
  ASSERT_EQ(mkfifo("app/pipe.h", 0600), 0);
  EXPECT_TRUE(
      absl::StrContains(Inlined("#include \"pipe.h\""), "#include \"pipe.h\""));
}

}  // namespace
}  // namespace stream_executor::inline v1::internal
