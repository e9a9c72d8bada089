__device__ int state;  // So that the module's last unload reaches the driver.

extern "C" __global__ void add(int* value, int step) { *value += step; }

extern "C" __global__ void set(int* value, int to) { *value = state = to; }

extern "C" __global__ void spin(unsigned long long nanoseconds) {
  const auto now = [] {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const auto end = now() + nanoseconds; now() < end;) {
  }
}
