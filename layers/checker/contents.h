// The checks that depend on what memory holds.

#ifndef STREAM_EXECUTOR_LAYERS_CHECKER_CONTENTS_H_
#define STREAM_EXECUTOR_LAYERS_CHECKER_CONTENTS_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "stream_executor/layers/checker/inspector.h"
#include "stream_executor/layers/checker/ledger.h"

namespace stream_executor::inline v1::internal::layers {

struct ContentChecks {
  // Calls `launch`, and compares the watched bytes before and after.
  absl::Status WatchLaunch(const std::string& name, std::vector<Watch> watches,
                           absl::FunctionRef<absl::Status()> launch) const;

  // For the source of a copy. The host, a library or a pointer in a struct may
  // have written what the ledger didn't see, so only poison is a finding.
  absl::Status CheckWritten(const std::string& name, Range source) const;

  Ledger& ledger;
  Inspector& inspector;
  StreamInterface& stream;  // Below all layers.
};

}  // namespace stream_executor::inline v1::internal::layers

#endif  // STREAM_EXECUTOR_LAYERS_CHECKER_CONTENTS_H_
