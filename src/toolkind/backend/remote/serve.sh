# The far end of a connection. A request is a line with a length, then a script of that length.
# An empty line, or the end of the input, abandons the script that is running.

abandoned() {
  read -r _ <&3
  return 0
}

# serve GREETING NAME
serve() {
  connection=$2
  # A lost connection must not stop a write halfway, nor the ending of processes. Unlike '', `:` is not inherited.
  trap : HUP PIPE
  exec 3<&0 2>/dev/null
  printf '%s\n' "$1"
  while read -r size; do
    [ -z "$size" ] || command eval "$(head -c "$size")"
  done
  end_family "$connection"
  exit
}
