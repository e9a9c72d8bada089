// A collective as one step of an Executable.
//
//   spec.thunks.Add(CollectiveThunk(
//       communicator, Collective::AllReduce(ElementType::kFloat32), sum, sum));
//
// Thunks of one communicator keep their program order, on every rank. Each runs
// between two graphs, and only on the communicator's executor.

#ifndef STREAM_EXECUTOR_COLLECTIVES_COLLECTIVE_THUNK_H_
#define STREAM_EXECUTOR_COLLECTIVES_COLLECTIVE_THUNK_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "stream_executor/collectives/communicator.h"
#include "stream_executor/runtime/thunk.h"

namespace stream_executor::inline v1 {

class CollectiveThunk final : public Thunk {
 public:
  // The slice that a Send or a Receive doesn't use may be `{}`.
  CollectiveThunk(std::shared_ptr<Communicator> communicator,
                  const Collective& collective,
                  const BufferAllocation::Slice& source,
                  const BufferAllocation::Slice& destination,
                  std::string label = {});

  Uses uses() const override;
  absl::Status Initialize(const InitializeParams& params) override;
  absl::Status ExecuteOnStream(const ExecuteParams& params) override;

 private:
  bool reads() const;
  bool writes() const;

  std::shared_ptr<Communicator> communicator_;
  Collective collective_;
  BufferAllocation::Slice source_;
  BufferAllocation::Slice destination_;
};

}  // namespace stream_executor::inline v1

#endif  // STREAM_EXECUTOR_COLLECTIVES_COLLECTIVE_THUNK_H_
