// Built without HIP's headers. CONSTANT and STATIC each add one kind of state.
#define KERNEL extern "C" __attribute__((global))

struct Triple {
  int values[3];
};

KERNEL __attribute__((amdgpu_flat_work_group_size(1, 128))) void mixed(
    char a, Triple b, int* out) {
  *out = a + b.values[1];
}
KERNEL void empty() {}

#ifdef CONSTANT
__attribute__((constant)) float table[5];
KERNEL void first(float* out) { *out = table[0]; }
#endif

#ifdef STATIC
KERNEL void count(int* out) {
  static int calls;
  *out = ++calls;
}
#endif
