// A module whose only data is what the compiler made: a string and a table for
// sinf.
#include <cstdio>
extern "C" __global__ void greet(const float* __restrict__ x, float* y) {
  printf("hello %f\n", *y = sinf(*x));
}
