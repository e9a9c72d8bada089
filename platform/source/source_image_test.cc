// The system's preprocessor is the judge: it must make the same of a source
// before and after its includes are inlined.

#include "stream_executor/platform/source/source_image.h"

#include <sys/resource.h>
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
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal {
namespace {

absl::StatusOr<std::string> MakeSelfContained(
    std::string_view text, std::string_view path,
    const std::vector<std::string>& options) {
  SE_ASSIGN_OR_RETURN(PreparedSource source,
                      PrepareSource({.format = "source",
                                     .bytes = text,
                                     .path = path,
                                     .compiler_options = options}));
  return *std::move(source.text);
}

bool IncludesOwnFiles(std::string_view text) {
  return PrepareSource({.format = "opencl", .bytes = text})->text.has_value();
}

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

  // With its line break, it has that many bytes.
  static std::string Comment(size_t bytes) {
    return "/*" + std::string(bytes - 5, ' ') + "*/\n";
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

TEST_F(SourceImage, HeaderInsideASkippedGuardComesLater) {
  Write("app/guard.h", "#ifndef B\n#define B\nguarded\n#endif\n");
  Write("app/once.h", "#pragma once\nonce\n");
  for (const char* value : {"", " 1", " 16"}) {
    Write("app/c.h", absl::StrCat("#ifndef TILE\n#define TILE", value,
                                  "\n#include \"guard.h\"\n"
                                  "#include \"once.h\"\n#endif\n"));
    const std::string text =
        "#include \"c.h\"\nmiddle\n#include \"guard.h\"\n#include \"once.h\"\n";
    ExpectSameMeaning(text);
    ExpectSameMeaning(text, "-DTILE=32");
    ExpectSameMeaning("#define TILE 8\n" + text);
  }
}

TEST_F(SourceImage, UndefinedGuardLetsAHeaderInAgain) {
  Write("app/b.h", "#ifndef B\n#define B\nb\n#endif\n");
  Write("app/once.h", "#pragma once\n#include \"b.h\"\n");
  ExpectSameMeaning(
      "#ifdef A\n#include \"once.h\"\n#endif\n#undef B\n"
      "#include \"once.h\"\n#include \"b.h\"\n",
      "-DA");
}

TEST_F(SourceImage, HasIncludeLooksWhereTheIncludeWould) {
  Write("app/v.h", "v\n");
  Write("app/sub/w.h", "");
  Write("app/sub/a.h", "#if __has_include(\"w.h\")\nw\n#endif\n");
  Write("lib/far.h", "");
  ExpectSameMeaning(R"x(
#if defined(__has_include) && __has_include("v.h")
#include "v.h"
#else
no_v
#endif
#include "sub/a.h"
#if __has_include("w.h") || __has_include(<v.h>)
wrong
#elif __has_include /* two
  lines */ ( "v.h" )and \
  __has_include(<far.h>) && __has_include(<stddef.h>)
right __LINE__
#endif
#define HAS_V __has_include("v.h")
#define TEXT "__has_include(<far.h>)"
#if HAS_V
TEXT
#endif)x");
  EXPECT_EQ(Alone(Inlined("#if __has_include(<stream_executor/platform/"
                          "portable_kernel.h>)\nyes\n#endif")),
            "yes");
}

TEST_F(SourceImage, AngledIncludeComesFromTheFoldersOnly) {
  Write("app/my.h", "beside\n");
  Write("lib/my.h", "#pragma once\nmine __FILE__\n");
  ExpectSameMeaning(
      "#include <my.h>\n#include \"../lib/my.h\"\n#include <stddef.h>\n");
}

TEST_F(SourceImage, LibraryThatCantBeInlinedIsHashed) {
  Write("lib/once.h", "#pragma once\nonce\n");
  Write("lib/top.h", "#include \"once.h\"\n#include \"inner.h\"\n");
  const std::string text = "#include <top.h>\n";
  for (const std::string& obstacle : std::vector<std::string>{
           "#define NAME <once.h>\n#include NAME\n",
           "#include_next <stddef.h>\n", Comment(1 << 20)}) {
    Write("lib/inner.h", obstacle + "one\n");
    const std::string before = Inlined(text, "app/k.cc", {"-Ilib"});
    EXPECT_TRUE(absl::StrContains(before, text));
    ExpectSameMeaning(text, "-Ilib");
    EXPECT_EQ(Inlined(text, "app/k.cc", {"-Ilib"}), before);
    Write("lib/inner.h", obstacle + "two\n");
    EXPECT_NE(Inlined(text, "app/k.cc", {"-Ilib"}), before);
  }
}

TEST_F(SourceImage, OpenCLTextIsPreparedIfItNamesAHeader) {
  EXPECT_TRUE(IncludesOwnFiles("\xEF\xBB\xBF#include \"a.h\""));
  EXPECT_TRUE(IncludesOwnFiles("\n#include <a.h>"));
  EXPECT_TRUE(IncludesOwnFiles("#if __has_include(\"a.h\")\n#endif"));
  EXPECT_FALSE(IncludesOwnFiles("// #include \"a.h\"\n#define A"));
}

TEST_F(SourceImage, KnowsWhenTheCompilerMayReadAFileThatWasntHashed) {
  Write("lib/a.h", "a\n");
  Write("lib/by_macro.h", "#include NAME\n");
  Write("here.h", "");
  Write("alone/on_path.h", "");
  setenv("CPATH", "alone", 1);
  const auto unhashed = [](std::string_view text, std::string option = "-O2") {
    const std::vector<std::string> options = {"-Ilib", std::move(option)};
    return PrepareSource({.format = "opencl",
                          .bytes = text,
                          .path = "app/k.cl",
                          .compiler_options = options})
        ->reads_unhashed_files;
  };
  for (const char* text :
       {"#include NAME", "#include <by_macro.h>", "#include_next <a.h>",
        "#embed \"data\"", "#if __has_include(NAME)\n#endif",
        "#include \"here.h\"", "#include <on_path.h>"}) {
    EXPECT_TRUE(unhashed(text)) << text;
  }
  for (const char* option : {"-include", "-isystemlib", "--pre-include=a.h",
                             "@options", "here.h", "-fplugin=here.h"})
    EXPECT_TRUE(unhashed("", option)) << option;
  for (const char* text :
       {"#include <a.h>", "#include \"the_compilers_own.h\"",
        "#if defined(__has_include)\n#endif",
        "#include \"stream_executor/platform/portable_kernel.h\""}) {
    EXPECT_FALSE(unhashed(text, "-DFILE=here.h")) << text;
  }
  unsetenv("CPATH");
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

TEST_F(SourceImage, HeadersThatShareHeadersDontMultiplyOrVanish) {
  for (int i = 0; i < 40; ++i) {
    for (const char* side : {"a", "b"}) {
      Write(
          absl::StrCat("app/", side, i),
          absl::StrCat("#ifndef H", side, i, "\n#define H", side, i, "\n",
                       Comment(2000), "#include \"a", i + 1, "\"\n#include \"b",
                       i + 1, "\"\n", side, i, "\n#endif\n"));
    }
  }
  Write("app/a40", "");
  Write("app/b40", "");
  const std::string text = "#include \"a0\"\n#include \"b0\"\n";
  EXPECT_LT(Inlined(text).size(), 1 << 20);
  ExpectSameMeaning(text);
  EXPECT_TRUE(absl::StrContains(Alone(Inlined(text), "-DHa0"),
                                "app/a1wasskippedwithanotherheader"));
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

TEST_F(SourceImage, IncludesNest200LevelsDeep) {
  for (int i = 0; i < 200; ++i)
    Write(absl::StrCat("app/", i), absl::StrCat("#include \"", i + 1, "\""));
  Write("app/200", "bottom");
  EXPECT_EQ(Alone(Inlined("#include \"1\"")), "bottom");
  EXPECT_TRUE(absl::StrContains(Alone(Inlined("#include \"0\"")),
                                "app/200isincludedmorethan200levelsdeep"));
}

TEST_F(SourceImage, SourceAndEachCopyOfAHeaderFitIn64MiB) {
  const auto past_the_limit = [](const std::string& name) {
    return absl::InvalidArgumentError(
        name + " takes the source past its limit of 67108864 bytes");
  };
  // A comment after an include counts, though it isn't copied.
  Write("app/b.h", "");
  const std::string include = "#include \"b.h\" ";
  Write("app/a.h", include + Comment((31 << 20) - include.size()));
  std::string text = "#include \"a.h\"\n#include \"a.h\"\n";
  text.insert(0, Comment((2 << 20) - text.size()));
  EXPECT_EQ(MakeSelfContained(text, "app/k.cc", {}).status(), absl::OkStatus());
  EXPECT_EQ(MakeSelfContained(text + ' ', "app/k.cc", {}).status(),
            past_the_limit("app/a.h"));

  EXPECT_EQ(
      MakeSelfContained(std::string((64 << 20) + 1, '\n'), "", {}).status(),
      past_the_limit("<source>"));
  ASSERT_EQ(truncate("app/a.h", off_t{4} << 30), 0);
  EXPECT_EQ(MakeSelfContained(text, "app/k.cc", {}).status(),
            past_the_limit("app/a.h"));
  ASSERT_EQ(unlink("app/a.h"), 0);
}

TEST_F(SourceImage, ManyLinesFitUnderACapOnMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan needs more address space than the cap";
#endif
  const auto run = [] {
    const rlimit cap = {1'000'000'000, 1'000'000'000};
    const std::string text(16 << 20, '\n');
    return setrlimit(RLIMIT_AS, &cap) == 0 && !IncludesOwnFiles(text) &&
           MakeSelfContained(text, "", {}).ok();
  };
  EXPECT_EXIT(_exit(run() ? 0 : 1), testing::ExitedWithCode(0), "");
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
  EXPECT_TRUE(absl::StrContains(Inlined(text, "", {"-I."}), "included"));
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
