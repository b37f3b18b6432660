# Questions about paths. A reply is a series of records, each $mark, a letter, and fields that end in a NUL.
# Starting a program costs a millisecond, so the shell does what it can itself, and programs get many paths at once.

export LC_ALL=C

record() {
  printf %s "$mark$1"
  shift
  printf '%s\0' "$@"
}

read_link() {
  target=$(readlink "$1"; echo .)
  target=${target%??}
}

# resolve PATH: sets $real, whether or not it exists, and $trouble to the error that would stop `stat`.
resolve() {
  rest=$1/ real= trouble= hops=0
  while [ -n "$rest" ]; do
    name=${rest%%/*} rest=${rest#*/}
    case $name in
      '' | .) continue ;;
      ..) real=${real%/*}; continue ;;
    esac
    [ -x "$real/" ] || [ ! -d "$real/" ] || trouble=EACCES
    if [ ! -L "$real/$name" ]; then
      real=$real/$name
    elif [ $((hops += 1)) -gt 40 ] && [ ! -e "$real/$name" ]; then
      case /$rest in */../*) rest= ;; esac  # nothing may lead on from a link that was not followed
      real=$real/$name/$rest
      real=${real%/} trouble=ELOOP rest=
    else
      read_link "$real/$name"
      case $target in /*) real= ;; esac
      rest=$target/$rest
    fi
  done
  real=${real:-/}
}

# look PATH BYTES: with so many bytes of a regular file, if it is $wanted or `may_open` takes its real path.
look() {
  resolve "$1"
  target= access=
  [ ! -L "$1" ] || read_link "$1"
  [ ! -r "$1" ] || access=r
  [ ! -w "$1" ] || access=${access}w
  record P "$1" "$real" "$target" "$access" "$trouble"
  [ "$2" != 0 ] && [ -f "$1" ] && [ -r "$1" ] || return
  if may_open "$real" || { [ "$1" = "$wanted" ] && [ ! -L "$1" ]; }; then
    record C "$1" "$2"
    head -c "$2" "$real" || record U "$1"
  fi
}

# list FOLDER...: passes over what is no folder or cannot be read.
list() {
  for folder; do
    [ -d "$folder" ] && [ -r "$folder" ] || continue
    record L "$folder"
    for entry in "$folder"/.* "$folder"/*; do
      if [ -L "$entry" ]; then type=l
      elif [ -f "$entry" ]; then type=f
      elif [ -d "$entry" ]; then type=d
      elif [ -e "$entry" ]; then type=s
      else continue
      fi
      printf '%s\0' "$type${entry##*/}"
    done
  done
}

# list_nearby COUNT FOLDER...: those and, breadth first, the ones below that are neither hidden nor `is_skipped`.
list_nearby() {
  room=$(($1 - $# + 1))
  shift
  while [ $# != 0 ]; do
    list "$1"
    for entry in "$1"/*; do
      [ -d "$entry" ] && [ ! -L "$entry" ] && ! is_skipped "${entry##*/}" || continue
      [ $((room -= 1)) -lt 0 ] || set -- "$@" "$entry"
    done
    shift
  done
}

# browse PATH: a folder that `may_open` takes, with what its links lead to.
browse() {
  [ -d "$1" ] && resolve "$1" && may_open "$real" || return
  set -- "$real"
  list "$1"
  for entry in "$1"/.* "$1"/*; do
    if [ -L "$entry" ]; then look "$entry" 0; stats "$entry"; fi
  done
}

# stats PATH...: with links followed. What is missing gives no record.
stats() {
  stat -L $stat_flag "${mark}S$stat_format" "$@"
}

# marks PATH...: what `stats` leaves out of a watch's mark. Times may be coarse, so small files are hashed.
marks() {
  list "$@"
  record H
  for path; do
    [ -f "$path" ] || continue
    find -L "$@" -maxdepth 0 -type f -size -2049 -exec $sha256 {} +
    return
  done
}

# explore COUNT BYTES PATH...: marks and looks at those that exist and `may_open` takes, and, breadth first, at the
# folders and the Markdown files below them, since rules are read from such.
explore() {
  room=$1 bytes=$2
  shift 2
  for path; do
    shift
    if [ -e "$path" ] && resolve "$path" && may_open "$real"; then set -- "$@" "$path"; fi
  done
  [ $# != 0 ] || return
  n=0
  while [ $((n += 1)) -le $# ] && [ $room -gt 0 ]; do
    eval "path=\${$n}"
    for entry in "$path"/*; do
      case $entry in *.md | *.mdc) ;; */node_modules) continue ;; *) [ -d "$entry" ] || continue; esac
      [ -L "$entry" ] || [ $((room -= 1)) -lt 0 ] || set -- "$@" "$entry"
    done
  done
  record M "$@"
  stats "$@"
  marks "$@"
  for path; do look "$path" $bytes; done
}

# part PATH FIRST COUNT: in blocks of 64 KiB. On failure the script ends.
part() {
  [ -f "$1" ] && [ ! -L "$1" ] && dd bs=65536 skip="$2" count="$3" <"$1" || exit
}
