{
  global: cuDriverGetVersion; cuGetProcAddress_v2; nvrtc*; stand_in_cuda_controls;
  local: *;
};
