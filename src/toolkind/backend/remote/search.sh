# Searching. A search prints its output, then $mark and E, ripgrep's errors, $mark and E, and ripgrep's status.

# search COMMAND: in $folder, which like $file must be as the guard took it, with no link on the way.
search() {
  if cd -P "$folder" && [ "$PWD" = "$folder" ] && { [ -z "$file" ] || { [ -f "./$file" ] && [ ! -L "./$file" ]; }; }
  then { report=$(eval "$1" 5>&1 >&4); } 4>&1
  else report="./: (os error 13)${mark}E2"
  fi
  printf %s "${mark}E$report"
}

# all_ignored ROOT FOLDER: whether ignore files leave nothing but dot files in a folder below the root.
# A repository on the way has rules of its own, so the folders above it are not asked.
all_ignored() (
  files() { rg --no-config --no-ignore-global --files "$@" ./; }
  cd -P "$2" && [ "$PWD" = "$2" ] || exit 1
  [ -n "$(files | head -n 1)" ] || exit 0
  while [ ${#PWD} -gt ${#1} ] && [ ! -e .git ]; do
    name=${PWD##*/}
    cd .. || exit 1
    # Ripgrep 13 may hang if its log is closed early, as `grep -q` would close it.
    [ -z "$(files --hidden --max-depth 1 --debug 2>&1 | grep -F " ignoring ./$name: Ignore(")" ] || exit 0
  done
  exit 1
)

# stoppable PROGRAM...
stoppable() {
  "$@" 2>&5 &
  worker=$!
  { abandoned && kill $worker; } >/dev/null 4>&- 5>&- &
  wait $worker
  status=$?
  printf %s "${mark}E$status" >&5
  kill -9 $!  # A host that ignores SIGTERM passes that on, and the wait would never end.
  wait $!
}

# Each NUL-ended path that comes in goes out as a record with its stat.
with_stats() {
  xargs -0 -r stat $stat_flag "${mark}S$stat_format"
}

# with_files LINES BYTES TOTAL: passes on its input, after a look at each file that so many lines name, $mark and B.
# Unlike head, dd reads no more than it passes on.
with_files() {
  start=$(dd bs=128 count=$1 | base64)
  echo "$start" | base64 -d | head -n $1 | tr '\0' '\n' | grep '^\./' | {
    may_open() { [ "$1" = "$path" ]; }
    bytes=$2 room=$3 wanted=
    tr '\n' '\0' | xargs -0 -r stat $stat_flag "$stat_format" | while IFS= read -r found && [ $room -gt 0 ]; do
      path=$folder/${found#*[|]./} size=${found#* }
      size=${size%% *}
      room=$((room - (size < bytes ? size : bytes)))
      printf '%s\n' "${mark}S${found%%[|]*}|$path"
      look "$path" $bytes
    done
  }
  printf %s "${mark}B"
  echo "$start" | base64 -d
  cat
}

# others OPTION...: unless ripgrep was stopped, the entries that are not regular files, each after a letter for its type.
others() {
  [ $status -le 2 ] || return
  for type in d l p s b c; do
    set -- "$@" -o -type $type -exec sh -c 'printf "$0%s\0" "$@"' $type {} +
  done
  stoppable find . "$@" 5>/dev/null
}
