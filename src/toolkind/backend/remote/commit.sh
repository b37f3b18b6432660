# All-or-nothing changes. Change N is $pathN, $oldN, $modeN and $digestN, and the function `contentN` prints its content.
# New files are first written in full under temporary names. Then, under the lock, each file is compared with what its
# change found and is renamed into place. If a step fails, those before it are reversed from links to the old files.
# Nothing is printed until the end, so a lost connection cannot stop it halfway.

# nearest PATH: sets $folder to the closest one above it that exists, without a final slash.
nearest() {
  folder=${1%/*}
  until [ -d "$folder/" ]; do folder=${folder%/*}; done
}

# take N
take() {
  n=$1
  eval "path=\$path$n old=\$old$n mode=\$mode$n digest=\$digest$n staged=\$staged$n backup=\$backup$n"
}

# try COMMAND...: on failure, gives up with its message.
try() {
  message=$("$@" 2>&1) || give_up "error $n $message"
}

give_up() {
  roll_back
  printf %s "$1"
  exit
}

roll_back() {
  eval "$reversals"
  reversals=
  clean_up
}

clean_up() {
  set --
  for n in $numbers; do
    take $n
    for name in "$staged" "$backup"; do
      if [ -e "$name" ] || [ -L "$name" ]; then set -- "$@" "$name"; fi
    done
  done
  [ $# = 0 ] || rm -f "$@"
  numbers=
}

write() {
  case $mode in
    link) target=$(content$n; echo .) && ln -s -- "${target%.}" "$staged" ;;
    default) content$n >"$staged" ;;
    *)
      # The copy brings the owner, and the extended attributes where cp knows of them.
      umask 77
      has_mode=
      if [ -f "$path" ] && [ ! -L "$path" ] && [ -w "$path" ] && cp -a "$path" "$staged" 2>/dev/null; then
        case $mode:$old in ???:*" $mode") has_mode=yes; esac  # writing would clear a fourth digit
      fi
      content$n >"$staged" && { [ -n "$has_mode" ] || chmod "$mode" "$staged"; }
  esac
}

stage() {
  nearest "$path"
  while is_pruned "$folder"; do folder=${folder%/*}; done
  eval "staged$n=\$folder/.toolkind-$token-$n.tmp backup$n=\$folder/.toolkind-$token-$n.old"
  take $n
  [ "$mode" = none ] || try write
  # Content that was pieced together from the old file has a digest.
  if [ -n "$digest" ] && [ "$($sha256 <"$staged")" != "$digest  -" ]; then
    is_as_found || give_up "conflict $n"
    give_up "error $n It could not be written in full"
  fi
}

is_as_found() {
  case $old in
    none) [ ! -e "$path" ] && [ ! -L "$path" ] ;;
    link\ *) [ -L "$path" ] && read_link "$path" && [ "link $target" = "$old" ] ;;
    *)
      [ -f "$path" ] && [ ! -L "$path" ] || return
      case "$($sha256 <"$path") $(mode_of "$path")" in $old) ;; *) false; esac
  esac
}

# put SOURCE DESTINATION: plain mv would move it into a folder that the destination leads to.
put() {
  if [ -d "$2" ]; then [ -L "$2" ] && mv -f $onto_link "$1" "$2"; else mv -f "$1" "$2"; fi
}

# reverse_by COMMAND FOLDER
reverse_by() {
  eval "folder$((folders += 1))=\$2"
  reversals="$1 \"\$folder$folders\"; $reversals"
}

make_folders() {
  nearest "$path"
  while [ "$folder" != "${path%/*}" ]; do
    below=${path#"$folder"/}
    folder=$folder/${below%%/*}
    if message=$(mkdir "$folder" 2>&1); then
      reverse_by rmdir "$folder"
      made="$made \"\$folder$folders\""
    elif [ ! -d "$folder" ]; then
      give_up "error $n $message"
    fi
  done
}

prune_folders() {
  folder=${path%/*}
  while is_pruned "$folder" && rmdir "$folder"; do
    reverse_by mkdir "$folder"
    folder=${folder%/*}
  done
}

back_up() {
  { [ ! -L "$path" ] && ln "$path" "$backup" 2>/dev/null; } || cp -a "$path" "$backup"
}

swap() {
  is_as_found || give_up "conflict $n"
  [ "$old" = none ] || [ "$numbers" = 0 ] || try back_up
  if [ "$mode" = none ]; then
    try rm -f "$path"
  else
    make_folders
    try put "$staged" "$path"
  fi
  if [ "$old" = none ]; then
    reversals="rm -f \"\$path$n\"; $reversals"
  else  # should the reversal fail too, the old content stays on disk
    reversals="put \"\$backup$n\" \"\$path$n\" || backup$n=; $reversals"
  fi
  [ "$mode" != none ] || prune_folders
}

swap_all() {
  for n in $numbers; do take $n; swap; done
}

# with_folders FOLDER...: takes the locks that sessions on the far side itself take, on the nearest that exist.
# Each redirection keeps the one before it open. All are let go if one is taken, which rules out deadlock.
with_folders() {
  if [ $# = 0 ]; then swap_all; is_done=yes; return; fi
  nearest "$1/"
  shift
  case $held in *"$token$folder$token"*) with_folders "$@"; return; esac
  held=$held$token$folder$token
  if [ -r "$folder/" ]; then { flock -n 9 && with_folders "$@"; } 9<"$folder/"; else with_folders "$@"; fi
}

# Without flock, one lock serves all of a user's commits: a link that names its holder.
with_link() {
  lock=/tmp/.toolkind-$(id -u).lock
  me=$(exec sh -c 'echo $PPID')  # $$ is not this subshell
  if ln -s $me "$lock"; then
    held_link=$lock
    swap_all
    is_done=yes
  elif mkdir "$lock.breaking"; then
    holder=$(readlink "$lock") && ! kill -0 "$holder" && [ "$(readlink "$lock")" = "$holder" ] && rm -f "$lock"
    rmdir "$lock.breaking"
  fi
}

# commit FOLDER...: those of the changes, each once.
commit() {
  trap '' HUP INT PIPE TERM
  trap 'roll_back; [ -z "$held_link" ] || rm -f "$held_link"' EXIT  # also should the shell itself fail
  folders=0 reversals= made= held_link= is_done= tries=0
  for n in $numbers; do take $n; stage; done
  while [ -z "$is_done" ]; do
    [ $((tries += 1)) = 1 ] || sleep 0.01
    [ $tries -lt 4000 ] || give_up "error 0 Another program holds the lock"
    if command -v flock >/dev/null; then held=; with_folders "$@"; else with_link; fi
  done
  reversals=
  clean_up
  printf 'done '
  eval "printf '%s\\0' $made"
}
