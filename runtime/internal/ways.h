// A way is one arrangement of a program as command buffers. All ways give the
// same results, bit for bit, and the Tuner picks the fastest. They differ in:
//
//   - their order: by dependency, or a chain in which each step follows the
//     one before it;
//   - their form of overlap: where a kernel waits for the one before it, and
//     where it lets the next one start. kOverlapForms names the forms.

#ifndef STREAM_EXECUTOR_RUNTIME_INTERNAL_WAYS_H_
#define STREAM_EXECUTOR_RUNTIME_INTERNAL_WAYS_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stream_executor/platform/base/content_hash.h"
#include "stream_executor/runtime/internal/layout.h"
#include "stream_executor/runtime/internal/schedule.h"

namespace stream_executor::inline v1::internal {

// Immutable, so threads share it.
struct Way {
  // The kernel that a step launches, given its thunk's own.
  const Kernel& KernelOf(uint32_t step, const Kernel& own) const {
    return kernels.empty() || kernels[step] == nullptr ? own : *kernels[step];
  }

  std::string name;
  std::shared_ptr<const std::vector<Segment>> segments;
  std::vector<std::shared_ptr<const Kernel>> kernels = {};  // By step.
};

// The way that runs without tuning: ordered by dependency, with the kernels as
// they were loaded for `options`.
std::shared_ptr<const Way> DefaultWay(const LoadedProgram& loaded,
                                      const Layout& layout,
                                      const ExecutableOptions& options);

// Lists the other ways that may be faster, and makes them on demand.
// Thread-compatible.
class WayMaker {
 public:
  struct Recipe {
    std::string name() const;

    bool is_chain = false;
    std::string_view form = {};  // Of overlap. Empty for none.
  };

  // `usual` is the result of DefaultWay.
  WayMaker(const LoadedProgram& loaded, const Way& usual,
           const ExecutableOptions& options);

  std::vector<Recipe> ListOthers() const;
  // Loads the stateless modules again in the recipe's form, once for each form.
  // A module that fails to load keeps its usual kernels. Null if the form
  // changes no kernel.
  std::shared_ptr<const Way> Make(const Recipe& recipe);

 private:
  const LoadedProgram& loaded_;
  const std::shared_ptr<const std::vector<Segment>> segments_;
  const std::string_view usual_form_;
  std::map<std::string_view, std::vector<std::shared_ptr<const Kernel>>>
      kernels_;  // By form.
};

// Covers what the choice among ways depends on: the device, the code, the steps
// and their dependencies.
ContentHash TuningKey(const LoadedProgram& loaded, const Way& usual);

}  // namespace stream_executor::inline v1::internal

#endif  // STREAM_EXECUTOR_RUNTIME_INTERNAL_WAYS_H_
