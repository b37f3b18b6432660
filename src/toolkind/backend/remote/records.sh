# The records of writes under way. Sessions on the far side itself keep theirs in the same folder.

case $XDG_STATE_HOME in /*) state=$XDG_STATE_HOME/toolkind ;; *) state=$HOME/.local/state/toolkind; esac
records=$state/writes

# abandoned_records: prints the path and the content of each record whose writer is dead, on a line each, in base64.
abandoned_records() {
  for record in "$records"/* "$records"/.[0-9a-f]*-*; do
    [ -s "$record" ] || continue
    case ${record##*/} in .*) ! kill -0 "${record##*-}" ;; *) flock -n 8 8<"$record"; esac || continue
    { printf '%s\0' "$record"; cat "$record"; } | base64 | tr -d '\n'
    echo
  done
}

# remove PATH...: files, and folders that are empty.
remove() {
  for path; do
    if [ -d "$path" ] && [ ! -L "$path" ]; then rmdir "$path"; else rm -f "$path"; fi
  done
}
