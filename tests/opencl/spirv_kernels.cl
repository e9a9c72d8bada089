// Compiled to SPIR-V by the build.

typedef struct {
  char small;
  long wide;
  short list[3];
} Padded;

typedef struct __attribute__((packed)) {
  char small;
  int wide;
} Packed;

__kernel void gather(__global long* out, char c, float3 v, Padded padded,
                     Packed packed) {
  out[0] = c;
  out[1] = (long)v.z;
  out[2] = padded.wide + padded.list[2];
  out[3] = packed.wide;
}

__kernel void reverse(__global int* x, __local int* copy) {
  size_t i = get_local_id(0);
  copy[i] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[i] = copy[get_local_size(0) - 1 - i];
}
