// No condition is evaluated, so the result suits every target and every set of
// defines. Two things follow:
//   - A guarded header is left out only where an earlier copy is sure to have
//     been seen: in the same branch, or in one that encloses it.
//   - A #line in a false branch is ignored, so one follows each branch's end.

#include "stream_executor/platform/source/inline_includes.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "stream_executor/platform/source/source_lines.h"

namespace stream_executor::inline v1::internal {
namespace {

constexpr size_t kMaxBytes = size_t{64} << 20;
constexpr int kMaxDepth = 200;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct File {
  std::string contents;  // Empty if the lines view the caller's text.
  std::vector<SourceLine> lines;
  std::string once;   // The macro that stands for its `#pragma once`.
  std::string guard;  // The macro of an #ifndef around all of it.
  int open = 0;       // Expansions of it that are under way.
  int seen_in = -1;   // The branch that holds its latest copy.
};

bool Opens(const SourceLine& line) { return line.directive.starts_with("if"); }
bool Continues(const SourceLine& line) {
  return line.directive.starts_with("el");
}
bool Closes(const SourceLine& line) { return line.directive == "endif"; }
bool IsPragmaOnce(const SourceLine& line) {
  return line.directive == "pragma" && line.operand == "once";
}

std::string GuardOf(const std::vector<SourceLine>& lines) {
  std::string guard;
  int count = 0;
  int depth = 0;
  for (const SourceLine& line : lines) {
    if (line.blank) continue;
    if (++count == 1 && line.directive == "ifndef") {
      guard = line.operand;
    } else if (depth == 0 || (depth == 1 && Continues(line)) ||
               (count == 2 &&
                (line.directive != "define" ||
                 !(line.operand + ' ').starts_with(guard + ' ')))) {
      return "";
    }
    depth += Opens(line) ? 1 : Closes(line) ? -1 : 0;
  }
  return guard;
}

// A string literal, whatever bytes `text` has.
std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    if (c < ' ' || c == 0x7f) {
      quoted +=
          {'\\', static_cast<char>('0' + c / 64),
           static_cast<char>('0' + c / 8 % 8), static_cast<char>('0' + c % 8)};
      continue;
    }
    // Two question marks may start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && quoted.back() == '?'))
      quoted += '\\';
    quoted += static_cast<char>(c);
  }
  return quoted + '"';
}

// Empty unless `path` is a regular file: reading a pipe or device may not end.
std::string IdentityOf(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return std::to_string(status.st_dev) + ':' + std::to_string(status.st_ino);
}

// Returns an error, or nothing. It stops once the file is known to be too long.
std::string ReadInto(const std::string& path, std::string& contents) {
  std::FILE* stream = std::fopen(path.c_str(), "rbe");
  int error = errno;
  if (stream != nullptr) {
    char bytes[16384];
    for (size_t size = 1; size > 0 && contents.size() <= kMaxBytes;) {
      size = std::fread(bytes, 1, sizeof(bytes), stream);
      contents.append(bytes, size);
    }
    error = std::ferror(stream) != 0 ? errno : 0;
    std::fclose(stream);
  }
  return error == 0 ? "" : "can't read " + path + ": " + std::strerror(error);
}

class Inliner {
 public:
  explicit Inliner(const IncludeSearch& search) : search_(search) {}

  InlinedSource Run(std::string_view text, const std::string& path) && {
    const std::string name = path.empty() ? "<source>" : path;
    File& file = files_[IdentityOf(path)];
    Parse(text, name, file);
    Expand(file, name, /*on_disk=*/!path.empty(), /*depth=*/0);
    if (failed()) result_.text.clear();
    return std::move(result_);
  }

 private:
  bool failed() const { return !result_.error.empty(); }
  void Fail(std::string error) {
    if (!failed()) result_.error = std::move(error);
  }

  void Parse(std::string_view text, const std::string& name, File& file) {
    if (text.starts_with(kByteOrderMark))
      text.remove_prefix(kByteOrderMark.size());
    while (text.ends_with('\0')) text.remove_suffix(1);
    if (text.size() > kMaxBytes) return Fail(name + " is larger than 64 MiB");
    if (text.find('\0') != std::string_view::npos) {
      return Fail(name + " isn't source text: it holds a zero byte");
    }
    file.lines = SplitSourceLines(text);
    file.guard = GuardOf(file.lines);
    if (std::ranges::any_of(file.lines, IsPragmaOnce)) {
      file.once = "SE_INTERNAL_ONCE_" + std::to_string(files_.size());
    }
  }

  void Mark(int number, const std::string& name) {
    result_.text +=
        "#line " + std::to_string(number) + ' ' + Quoted(name) + '\n';
  }

  // NOLINTBEGIN(misc-no-recursion): kMaxDepth bounds it.
  void Expand(File& file, const std::string& name, bool on_disk, int depth) {
    std::string& out = result_.text;
    const bool guarded = !file.once.empty() || !file.guard.empty();
    if (guarded && std::ranges::count(branches_, file.seen_in) > 0) return;
    // A second copy is how a guard that GuardOf doesn't know ends a cycle.
    if (file.open == 2 || depth > kMaxDepth) {
      out += "#error " +
             Quoted(name + " includes itself, or includes nest too deeply") +
             '\n';
      return;
    }
    ++file.open;
    file.seen_in = branches_.back();
    if (!file.once.empty()) {
      out += "#ifndef " + file.once + "\n#define " + file.once + '\n';
    }
    Mark(1, name);

    const size_t outer_branches = branches_.size();
    bool in_guard = file.guard.empty();
    bool shifted = false;
    for (const SourceLine& line : file.lines) {
      if (out.size() > kMaxBytes) Fail(name + " takes the source past 64 MiB");
      if (failed()) return;
      if (IsPragmaOnce(line) || (line.directive == "include" &&
                                 Include(line, name, on_disk, depth))) {
        Mark(line.next_number, name);
        shifted = true;
        continue;
      }
      out += line.text;
      // A backslash at a file's end would join it to what follows.
      if (&line == &file.lines.back()) out += "\n\n";

      const bool ends = Continues(line) || Closes(line);
      if (ends && branches_.size() > outer_branches) branches_.pop_back();
      if (Continues(line) || (Opens(line) && std::exchange(in_guard, true))) {
        branches_.push_back(++branch_count_);
      }
      if (ends && shifted) Mark(line.next_number, name);
      if (line.directive == "undef") Forget(line.operand);
    }
    branches_.resize(outer_branches);
    if (!file.once.empty()) out += "#endif\n";
    --file.open;
  }

  // Returns false if the line is to stay.
  bool Include(const SourceLine& line, const std::string& includer,
               bool on_disk, int depth) {
    const std::string& operand = line.operand;
    const bool quoted = operand.starts_with('"');
    const size_t end = operand.find(quoted ? '"' : '>', 1);
    if ((!quoted && !operand.starts_with('<')) || end == std::string::npos)
      return false;
    const std::string name = operand.substr(1, end - 1);

    for (const NamedText& text : search_.texts) {
      if (text.name != name) continue;
      const auto [entry, is_new] = files_.try_emplace(name);
      if (is_new) Parse(text.text, name, entry->second);
      Expand(entry->second, name, /*on_disk=*/false, depth + 1);
      return true;
    }
    if (!quoted) return false;

    for (const std::string& path : Candidates(name, includer, on_disk)) {
      const std::string identity = IdentityOf(path);
      if (identity.empty()) continue;
      const auto [entry, is_new] = files_.try_emplace(identity);
      File& file = entry->second;
      if (is_new) {
        Fail(ReadInto(path, file.contents));
        Parse(file.contents, path, file);
      }
      Expand(file, path, /*on_disk=*/true, depth + 1);
      return true;
    }
    return false;
  }
  // NOLINTEND(misc-no-recursion)

  std::vector<std::string> Candidates(const std::string& name,
                                      const std::string& includer,
                                      bool on_disk) const {
    if (name.starts_with('/')) return {name};
    std::vector<std::string> paths;
    if (on_disk)
      paths.push_back(includer.substr(0, includer.rfind('/') + 1) + name);
    for (const std::string& folder : search_.folders) {
      paths.push_back(folder == "." ? name : folder + '/' + name);
    }
    return paths;
  }

  void Forget(const std::string& macro) {
    for (auto& [identity, file] : files_) {
      if (file.guard == macro) file.seen_in = -1;
    }
  }

  const IncludeSearch& search_;
  std::map<std::string, File> files_;
  std::vector<int> branches_ = {0};  // Those that enclose the current line.
  int branch_count_ = 0;
  InlinedSource result_;
};

}  // namespace

InlinedSource InlineIncludes(std::string_view text, std::string_view path,
                             const IncludeSearch& search) {
  return Inliner(search).Run(text, std::string(path));
}

InlinedSource InlineIncludesOfFile(const std::string& path,
                                   const IncludeSearch& search) {
  std::string text;
  std::string error = ReadInto(path, text);
  if (!error.empty()) return {.text = "", .error = std::move(error)};
  return InlineIncludes(text, path, search);
}

}  // namespace stream_executor::inline v1::internal
