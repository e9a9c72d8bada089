{
  global: cuDriverGetVersion; cuGetProcAddress_v2; stand_in_cuda_controls;
  local: *;
};
