# Searching. The output is the command's own, then $mark, ripgrep's errors, $mark and ripgrep's status.

# enter FOLDER [FILE]: they must be as the guard took them, with no link on the way.
enter() {
  cd -P "$1" && [ "$PWD" = "$1" ] || return
  [ -z "$2" ] || { [ -f "./$2" ] && [ ! -L "./$2" ]; }
}

# search FOLDER FILE COMMAND
search() {
  enter "$1" "$2" || { printf '%s./: (os error 13)\n%s2' "$mark" "$mark"; exit; }
  exec 4>&1
  report=$(eval "$3" 5>&1 >&4)
  printf %s "$mark$report"
}

# stoppable PROGRAM...
stoppable() {
  "$@" 2>&5 &
  worker=$!
  { abandoned && kill $worker; } >/dev/null 4>&- 5>&- &
  wait $worker
  status=$?
  printf %s "$mark$status" >&5
  kill $!
  wait $!
}

# with_times SEPARATOR: each NUL-ended path that comes in goes out with its time.
with_times() {
  xargs -0 -r stat -c "%Y %y %n$1"
}

# others OPTION...: unless ripgrep was stopped, the entries that are not regular files, each after a letter for its type.
others() {
  [ $status -le 2 ] || return
  for type in d l p s b c; do
    set -- "$@" -o -type $type -exec sh -c 'printf "$0%s\0" "$@"' $type {} +
  done
  stoppable find . -mindepth 1 "$@" 5>/dev/null
}
