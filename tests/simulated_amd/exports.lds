{
  global: hsa_*; hip*; simulated_amd_*;
  local: *;
};
