#include "stream_executor/layers/checker/graph_races.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "stream_executor/platform/base/status_macros.h"

namespace stream_executor::inline v1::internal::layers {
namespace {

using absl::StrCat;

// Answers whether a path leads from one command to another, by a search back
// from the later. A table of all paths would be quadratic in size.
class Paths {
 public:
  explicit Paths(const CommandList& commands)
      : commands_(commands),
        witness_(commands.size()),
        seen_(commands.size()) {}

  bool Leads(uint32_t from, uint32_t to) {
    if (witness_[from] == to) return true;
    ++search_;
    stack_.assign(1, to);
    while (!stack_.empty()) {
      const std::vector<uint32_t>& after = commands_[stack_.back()].after;
      stack_.pop_back();
      const auto first = std::ranges::lower_bound(after, from);
      if ((first != after.end() && *first == from) ||
          std::binary_search(first, after.end(), witness_[from])) {
        witness_[from] = to;
        return true;
      }
      for (auto each = first; each != after.end(); ++each) {
        if (std::exchange(seen_[*each], search_) != search_)
          stack_.push_back(*each);
      }
    }
    return false;
  }

 private:
  const CommandList& commands_;
  // The last command found to follow each, which cuts the next search short.
  // 0, which follows nothing, stands for none.
  std::vector<uint32_t> witness_;
  std::vector<uint64_t> seen_;
  uint64_t search_ = 0;
  std::vector<uint32_t> stack_;
};

class GraphCheck {
 public:
  GraphCheck(const CommandList& commands, Ledger& ledger)
      : commands_(commands), ledger_(ledger), paths_(commands) {
    for (const Command& command : commands) {
      Operation& operation = operations_.emplace_back(OperationOf(command));
      operation.name =
          StrCat("command ", operations_.size() - 1, " (", operation.name, ")");
    }
  }

  // Within a body, a loop or a branch counts as one command.
  absl::Status CheckBody(uint32_t begin, uint32_t end) {
    History history;
    for (uint32_t i = begin; i < end; i = commands_[i].end) {
      const Command& command = commands_[i];
      for (uint32_t part = i; part < command.end; ++part)
        SE_RETURN_IF_ERROR(CheckAgainst(history, operations_[part], i));
      for (uint32_t part = i; part < command.end; ++part) {
        const auto user = std::make_shared<const History::User>(
            operations_[part].name, Moment{nullptr, i});
        for (const Use& use : operations_[part].uses) {
          if (!use.on_host) history.Add(use, user);
        }
      }
      const uint32_t middle =
          command.kind == Command::kIf ? command.else_begin : command.end;
      SE_RETURN_IF_ERROR(CheckBody(i + 1, middle));
      SE_RETURN_IF_ERROR(CheckBody(middle, command.end));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CheckAgainst(const History& history, const Operation& operation,
                            uint32_t index) {
    for (const Use& use : operation.uses) {
      if (use.on_host) continue;
      const auto conflict = history.FindConflict(use, [&](const Moment& other) {
        return paths_.Leads(other.number, index);
      });
      if (!conflict) continue;
      return Finding(
          "race",
          StrCat("in a command buffer, ", operation.name, " ", Verb(use.kind),
                 " ", ledger_.Describe(conflict->range), ", which ",
                 conflict->user->name, " ", Verb(conflict->kind),
                 ", with no order between them. Add command ",
                 conflict->user->moment.number,
                 " to the dependencies of command ", index));
    }
    return absl::OkStatus();
  }

  const CommandList& commands_;
  Ledger& ledger_;
  Paths paths_;
  std::vector<Operation> operations_;
};

}  // namespace

Operation OperationOf(const Command& command) {
  switch (command.kind) {
    case Command::kLaunch:
      return Operation::Launch(*command.kernel, command.args);
    case Command::kCopy:
      return Operation::Copy(command.source, command.destination);
    case Command::kFill:
      return Operation::Fill(command.destination);
    case Command::kCaptured:
      return static_cast<const DescribedWork&>(*command.captured).operation();
    case Command::kWhile:
    case Command::kIf:
      return {"the test of a flag", {Use{Range::Of(command.source)}}};
    case Command::kJoin:
      break;
  }
  return {"a join"};
}

absl::Status CheckGraph(const CommandList& commands, Ledger& ledger) {
  return GraphCheck(commands, ledger).CheckBody(0, commands.size());
}

}  // namespace stream_executor::inline v1::internal::layers
