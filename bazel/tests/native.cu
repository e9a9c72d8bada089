extern "C" __global__ void native(float* x) { x[threadIdx.x] = 1.0f; }
