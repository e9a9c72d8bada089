// For each byte of an address space, its last write and the reads since.
// Thread-compatible.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_HISTORY_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_HISTORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "stream_executor/layers/checker/operation.h"
#include "stream_executor/layers/checker/order.h"

namespace stream_executor::inline v1::internal::layers {

class History {
 public:
  // Who used memory. In a command buffer the moment has no timeline.
  struct User {
    std::string name;
    Moment moment;
  };
  struct Conflict {
    const User* user;
    Use::Kind kind;
    Range range;  // Some of the bytes that both use.
  };

  // An earlier use that must precede `use`, but isn't `ordered` before it.
  std::optional<Conflict> FindConflict(
      const Use& use, absl::FunctionRef<bool(const Moment&)> ordered) const;
  void Add(const Use& use, const std::shared_ptr<const User>& user);
  void Forget(Range range);

 private:
  struct Cell {
    uintptr_t begin = 0;
    std::shared_ptr<const User> writer = nullptr;
    Use::Kind write_kind = Use::kWrite;
    std::vector<std::shared_ptr<const User>> readers = {};
  };

  void SplitAt(uintptr_t address);
  void AddRead(Range range, const std::shared_ptr<const User>& user);
  void ForgetAwaited();

  std::map<uintptr_t, Cell> cells_;  // By their ends. They don't overlap.
  size_t cells_kept_ = 0;            // By the last ForgetAwaited.
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_HISTORY_H_
