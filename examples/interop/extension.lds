/* The frameworks have their own Abseil, so ours stays hidden. */
{
  global: layer_*;
  local: *;
};
