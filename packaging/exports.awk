# Reads the installed headers, and writes a linker script that exports what they declare.
#
# It relies on clang-format: what a namespace declares starts in the first column.

# The mangled form of the enclosing namespaces.
function scope(    i, joined) {
  for (i = 1; i <= depth; ++i) joined = joined scopes[i]
  return joined
}

# `members` is what may follow the scope in a mangled name.
function export(members,    name) {
  name = scope() members
  if (name !~ /^15stream_executor2v1/ || seen[name]++) return
  printf "  _ZN%s*; _ZN[KRO]%s*; _ZNK[RO]%s*; _ZT[VIS]N%s*;\n", name, name, name, name
}

BEGIN { print "{ global:" }
END { print "local: *; };" }
FNR == 1 { depth = 0 }

/^namespace .*\{$/ {
  gsub(/namespace |inline | *\{/, "")
  count = split($0, parts, "::")
  scopes[++depth] = ""
  for (i = 1; i <= count; ++i) scopes[depth] = scopes[depth] length(parts[i]) parts[i]
  next
}
/^\}  \/\/ namespace/ { --depth }

/^(class|struct) / {
  # A class that is only named stays private.
  if ($0 ~ /^[a-z]+ [A-Za-z_0-9]+;/) next
  sub(/\[\[[^]]*\]\]/, "")
  export(length($2) $2)
  next
}
# An operator's code is two letters, where a name starts with its length.
/^[A-Za-z].*operator/ { export("[a-z]") }
/^[A-Za-z[]/ && match($0, /[A-Za-z_0-9]+\(/) { export((RLENGTH - 1) substr($0, RSTART, RLENGTH - 1)) }
