// A test program that is also its own ranks.
//
//   int main(int argc, char** argv) {
//     return TestOrRankMain(argc, argv, kParts);
//   }
//
// Started as `PROGRAM --part NAME`, it runs that part, and exits with 1 if an
// expectation failed. Otherwise it runs the tests, which start the ranks.

#ifndef STREAM_EXECUTOR_TESTS_COLLECTIVES_RANKS_H_
#define STREAM_EXECUTOR_TESTS_COLLECTIVES_RANKS_H_

#include <sys/types.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "stream_executor/collectives/communicator.h"

namespace stream_executor::inline v1::testing {

using Parts = std::map<std::string, void (*)()>;
int TestOrRankMain(int argc, char** argv, const Parts& parts);

// The command that runs a part of this program.
std::vector<std::string> CommandOf(const std::string& part);

// A child process, with more variables (`NAME=VALUE`). One that runs for two
// minutes is stopped, and fails.
class Process {
 public:
  explicit Process(std::vector<std::string> command,
                   std::vector<std::string> variables = {});
  ~Process() { Wait(); }
  // The exit status, or 128 plus the signal.
  int Wait();

 private:
  pid_t id_ = 0;
  int status_ = -1;
};

template <typename T>
T OrDie(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  std::fprintf(stderr, "%s\n", result.status().ToString().c_str());
  std::_Exit(1);
}

// Every rank calls these together.

// Every collective, type and reduction: in place and not, on two streams.
void CheckEveryCollective(Communicator& communicator, bool has_halves);
void CheckThunks(const std::shared_ptr<Communicator>& communicator);
void CheckRefusals(Communicator& communicator);

// Runs an all-reduce that some other rank never will, and returns its error.
absl::Status CheckLoneCollective(Communicator& communicator,
                                 absl::Duration timeout);

}  // namespace stream_executor::inline v1::testing

#endif  // STREAM_EXECUTOR_TESTS_COLLECTIVES_RANKS_H_
