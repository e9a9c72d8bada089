// Makes a kernel's source stand alone, for a build to embed.
//
//   inline_includes opencl|source SOURCE OUTPUT [-IFOLDER | -DNAME[=VALUE]]...

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "stream_executor/platform/source/inline_includes.h"

namespace {

namespace se = stream_executor::internal;

int Fail(const std::string& message) {
  std::fprintf(stderr, "inline_includes: %s\n", message.c_str());
  return 1;
}

std::string Define(std::string definition) {
  const size_t equals = definition.find('=');
  if (equals == std::string::npos) return "#define " + definition + " 1\n";
  definition[equals] = ' ';
  return "#define " + definition + '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return Fail("usage: opencl|source SOURCE OUTPUT [OPTION...]");
  std::string text;
  std::vector<std::string> folders;
  for (int i = 4; i < argc; ++i) {
    const std::string option = argv[i];
    if (option.starts_with("-I")) {
      folders.push_back(option.substr(2));
    } else if (option.starts_with("-D") &&
               option.find('\n') == std::string::npos) {
      text += Define(option.substr(2));
    } else {
      return Fail("'" + option + "' isn't -IFOLDER or -DNAME[=VALUE]");
    }
  }
  std::vector<se::NamedText> texts;
  if (std::string_view(argv[1]) == "opencl") {
    texts.push_back({"stream_executor/platform/kernels/host_target.h", ""});
  }
  const se::InlinedSource source =
      se::InlineIncludesOfFile(argv[2], {.texts = texts, .folders = folders});
  if (!source.error.empty()) return Fail(source.error);
  text += source.text;

  std::FILE* output = std::fopen(argv[3], "wb");
  if (output == nullptr || std::fputs(text.c_str(), output) < 0 ||
      std::fclose(output) != 0) {
    return Fail(std::string("can't write ") + argv[3]);
  }
  return 0;
}
