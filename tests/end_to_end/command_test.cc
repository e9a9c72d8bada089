// The command line, and the commands other than `run`, on the host.

#include <utility>

#include "stream_executor/tests/end_to_end/fixture.h"

namespace stream_executor::inline v1::plans {
namespace {

TEST_F(CommandTest, EveryCommandHasHelpWithExamples) {
  EXPECT_TRUE(Exits(Streamexec({"--help"}), 0, "Exit status"));
  for (const std::string name :
       {"run", "devices", "inspect", "compare", "conform"}) {
    EXPECT_TRUE(Exits(Streamexec({name, "--help"}), 0,
                      "Examples:\n  streamexec " + name));
  }
  EXPECT_EQ(Streamexec({"help", "run"}).out, Streamexec({"run", "-h"}).out);
  EXPECT_TRUE(Exits(Streamexec({"--version"}), 0, "streamexec 1."));
}

TEST_F(CommandTest, BadUsageIsExplained) {
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{}, "no command"},
      {{"rnu", "plan.json"}, "unknown command 'rnu'; did you mean 'run'?"},
      {{"run", "plan.json", "--platfrom=host"}, "did you mean '--platform'?"},
      {{"run", "--repeet", "3", "plan.json"}, "did you mean '--repeat'?"},
      {{"compare", "plan.json", "--platform", "a,b"},
       "did you mean '--platforms'?"},
      {{"run"}, "PLAN"},
      {{"run", "plan.json", "more.json"}, "unexpected argument 'more.json'"},
      {{"run", "plan.json", "--repeat", "-1"}, "--repeat"},
      {{"run", "plan.json", "--repeat", "1.5"}, "found '1.5'"},
      {{"run", "plan.json", "--out", ""}, "--out"},
      {{"compare", "plan.json", "--platforms", "host"}, "two or more"},
      {{"devices", "--plugin", "./absent.so"}, "absent.so"},
  };
  for (const auto& [words, message] : cases)
    EXPECT_TRUE(Exits(Streamexec(words), 2, message));
}

TEST_F(CommandTest, UnderJsonEvenErrorsAndHelpAreJson) {
  EXPECT_EQ(Streamexec({"run", "--json", "--nonsense"}).At("/exit_status"),
            "2");
  EXPECT_TRUE(Has(Streamexec({"run", "a\"\n\xFF.json", "--json"}).At("/error"),
                  "a\"\n"));
  EXPECT_TRUE(
      Has(Streamexec({"run", "--help", "--json"}).At("/help"), "--repeat"));
}

TEST_F(CommandTest, WhatAKernelPrintsStaysOutOfTheJson) {
  Edit("kernels.cc", "state[0] /= 2;",
       R"(state[0] /= 2; __builtin_puts("noise");)");
  const Outcome outcome = Streamexec({"run", "plan.json", "--json"});
  EXPECT_EQ(outcome.At("/ok"), "true");
  EXPECT_TRUE(Has(outcome.err, "noise"));
}

TEST_F(CommandTest, ColourIsOnlyForATerminalThatWantsIt) {
  UseHostModule();
  const std::string green = "\x1b[1;32m";
  EXPECT_FALSE(Has(Streamexec({"run", "plan.json"}).out, "\x1b"));
  at_terminal_ = true;
  EXPECT_TRUE(Has(Streamexec({"run", "plan.json"}).out, green));
  environment_["NO_COLOR"] = "1";
  const Outcome plain = Streamexec({"run", "plan.json"});
  EXPECT_TRUE(Exits(plain, 0, "ok: 'y'"));
  EXPECT_FALSE(Has(plain.out, green));
}

TEST_F(CommandTest, LongWorkShowsProgressAtATerminal) {
  Edit("kernels.cc", "#ifndef", "#include <unistd.h>\n#ifndef");
  Edit("kernels.cc", "state[0] /= 2;", "state[0] /= 2; usleep(200000);");
  at_terminal_ = true;
  const Outcome outcome = Streamexec({"run", "plan.json"});
  EXPECT_TRUE(Exits(outcome, 0, "running on host:0"));
  EXPECT_TRUE(Has(outcome.out, "\r\x1b[Kplan.json on host:0"));
}

TEST_F(CommandTest, ANameCannotDriveTheTerminal) {
  Write("bad.json", R"({"\u001b[2J": 1})");
  EXPECT_TRUE(
      Exits(Streamexec({"run", "bad.json"}), 2, "unknown key '\\x1b[2J'"));
}

TEST_F(CommandTest, DevicesGivesLimitsAndWhyAPlatformIsMissing) {
  environment_["STREAMEXEC_CUDA_LIBRARY"] = folder_ / "absent-libcuda.so";
  environment_["STREAMEXEC_HOST_THREADS"] = "3";
  const Outcome text = Streamexec({"devices"});
  EXPECT_TRUE(Exits(text, 0, "cuda  not available"));
  for (const char* part : {"absent-libcuda.so", "3 cores", "1024 threads",
                           "The default is host:0"})
    EXPECT_TRUE(Has(text.out, part));
  const Outcome json = Streamexec({"devices", "--json"});
  EXPECT_EQ(json.At("/platforms/0/available"), "false");
  EXPECT_TRUE(Has(json.At("/platforms"), R"("host_addressable":true)"));
}

TEST_F(CommandTest, InspectReadsSignaturesWithNoDriver) {
  environment_["STREAMEXEC_CUDA_LIBRARY"] = folder_ / "absent.so";
  environment_["STREAMEXEC_HIP_LIBRARY"] = folder_ / "absent.so";
  for (const std::string ending : {"cubin", "ptx", "gfx942.hsaco"}) {
    // The name tells nothing.
    Write("image", Read(Data("tests/plans/triton_softmax/softmax." + ending)));
    const Outcome outcome = Streamexec({"inspect", "image", "--json"});
    EXPECT_TRUE(ending.ends_with(outcome.At("/format")));
    EXPECT_EQ(outcome.At("/images/0/kernels/0/parameter_sizes"), "[8,8,4,8,8]");
    EXPECT_FALSE(Has(outcome.At("/devices"), R"("fits":true)"));
  }
}

TEST_F(CommandTest, InspectOpensContainersAndDemangles) {
  const auto inspect = [&](const std::string& name) {
    return Streamexec({"inspect", Data("platform/images/testdata/" + name)});
  };
  EXPECT_TRUE(Exits(inspect("lz4.fatbin"), 0, "compressed with LZ4"));
  EXPECT_TRUE(Exits(inspect("zstd.fatbin"), 0, "compressed with zstd"));
  EXPECT_TRUE(Exits(inspect("plain.bundle"), 0, "in a bundle"));
  EXPECT_TRUE(Exits(inspect("sample.ptx"), 0, "scale<float>"));
  EXPECT_TRUE(Exits(inspect("stateless.ptx"), 0, "stateless"));
}

TEST_F(CommandTest, InspectReadsHostModulesAndSource) {
  const Outcome module = Streamexec({"inspect", "stateful.so"});
  for (const char* part : {"kernel add_table", "global table, 8 bytes",
                           ", stateful", "host:0    fits"})
    EXPECT_TRUE(Exits(module, 0, part));
  EXPECT_TRUE(Exits(Streamexec({"inspect", "kernels.cc"}), 0,
                    "4 arguments (4, 8, 8, 4 bytes)"));
}

TEST_F(CommandTest, InspectRefusesWhatIsNotAnImage) {
  EXPECT_TRUE(
      Exits(Streamexec({"inspect", "x.npy"}), 2, "x.npy: it isn't a cubin"));
  Write("cut",
        Read(Data("tests/plans/triton_softmax/softmax.cubin")).substr(0, 900));
  EXPECT_TRUE(Exits(Streamexec({"inspect", "cut"}), 2, "cut: "));
  EXPECT_TRUE(Exits(Streamexec({"inspect", "kernels.so", "--format", "hots"}),
                    2,
                    "no device takes the format 'hots'; did you mean 'host'?"));
}

TEST_F(CommandTest, CompareCountsTheStepsInsideLoops) {
  UseHostModule();
  const Outcome outcome =
      Streamexec({"compare", "plan.json", "--platforms", "host,host"});
  EXPECT_TRUE(Exits(outcome, 0, "agree through 20 steps"));
}

TEST_F(CommandTest, PlatformNamesTakeAnyLetterCaseAndSpaces) {
  UseHostModule();
  EXPECT_TRUE(
      Exits(Streamexec({"compare", ".", "--platforms", " HOST , Host : 0 "}), 0,
            "host:0 and host:0 agree"));
  environment_["STREAMEXEC_CUDA_LIBRARY"] = folder_ / "absent.so";
  environment_["STREAMEXEC_PLATFORM"] = " CUDA:1 , Host ";
  EXPECT_TRUE(Exits(Streamexec({"run", "."}), 0, "on host:0"));
}

TEST_F(CommandTest, ConformWritesATableJsonAndJUnit) {
  const std::string name =
      Streamexec({"conform", "--list", "--json"}).At("/cases/0");
  EXPECT_TRUE(Exits(Streamexec({"conform", "--filter", "*" + name}), 0,
                    "1 passed, 0 failed"));
  const Outcome json = Streamexec({"conform", "--platform", "host", "--filter",
                                   "*" + name, "--json", "--junit", "r.xml"});
  EXPECT_EQ(json.At("/cases/0/outcome"), "passed");
  EXPECT_TRUE(Has(Read("r.xml"), R"(tests="1" failures="0")"));
  EXPECT_TRUE(Exits(Streamexec({"conform", "--filter", "nothing at all"}), 2,
                    "nothing at all"));
  EXPECT_TRUE(Exits(Streamexec({"conform", "--platform", "host:4"}), 3));
}

TEST_F(CommandTest, ConformSaysWhenALoadedPluginIsNotWhatItTested) {
  const std::string plugin = Data("tests/plugins/libgcc.so");
  const std::string filter =
      "*" + Streamexec({"conform", "--list", "--json"}).At("/cases/0");
  const auto errors_with = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"conform", "--filter", filter});
    const Outcome outcome = Streamexec(std::move(words));
    EXPECT_TRUE(Exits(outcome, 0));
    return outcome.err;
  };
  const std::string warning =
      "streamexec: warning: these results are for host:0, not for the plugin "
      "'example'. To test the plugin, give --platform example\n";
  EXPECT_EQ(errors_with({}), "");
  EXPECT_EQ(errors_with({"--plugin", plugin}), warning);
  environment_["STREAMEXEC_PLUGINS"] = plugin;
  EXPECT_EQ(errors_with({"--platform", "host", "--json"}), warning);
  EXPECT_EQ(errors_with({"--platform", "example"}), "");
}

}  // namespace
}  // namespace stream_executor::inline v1::plans
