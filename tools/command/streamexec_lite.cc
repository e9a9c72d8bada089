// The command without `conform`, whose cases take long to compile. `./dev run`
// builds this one.

#include "stream_executor/tools/command/command.h"

int main(int argc, char** argv) {
  return stream_executor::tools::Main(argc, argv, /*conform=*/nullptr);
}
