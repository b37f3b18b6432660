# All-or-nothing changes. Change N is $pathN, $oldN, $newN, $modeN and $piecedN, and `contentN` prints its content.
# Under the lock, new files are first written in full under temporary names. Then each file is compared with what its
# change found, and is renamed into place. If a step fails, those before it are reversed from links to the old files.
# Nothing is printed until the end, so a lost connection cannot stop it halfway. If this shell is killed, the next
# session works from the record, which `backend/record.py` describes.

# nearest PATH: sets $folder to the closest one above it that exists, without a final slash.
nearest() {
  folder=${1%/*}
  until [ -d "$folder/" ]; do folder=${folder%/*}; done
}

# take N: makes that change the current one.
take() {
  n=$1
  eval "path=\$path$n old=\$old$n new=\$new$n mode=\$mode$n pieced=\$pieced$n staged=\$staged$n backup=\$backup$n"
}

# try COMMAND...: on failure, gives up with its message.
try() {
  message=$("$@" 2>&1) || give_up "error $n $message"
}

give_up() {
  roll_back
  if [ -n "$saved_meanwhile" ]; then printf %s "saved$saved_meanwhile"; else printf %s "$1"; fi
  exit
}

roll_back() {
  eval "$reversals"
  reversals=
  [ -n "$is_torn" ] || clean_up  # Otherwise the old contents stay on disk, and the next session tries again.
}

clean_up() {
  [ -n "$numbers" ] || return
  {
    for n in $numbers; do
      take $n
      for name in "$staged" "$backup"; do
        if [ -e "$name" ] || [ -L "$name" ]; then printf '%s\0' "$name"; fi
      done
    done
    printf '%s\0' "$record"
  } | xargs -0 rm -f
  numbers=
}

# The record's lock, or else the process id in its name, tells others that its writer lives.
open_record() {
  [ -d "$records" ] || (umask 77; mkdir -p "$records")
  if [ ! -w "$records" ]; then
    records=${TMPDIR:-/tmp}
    exec 8>/dev/null
  elif command -v flock >/dev/null; then
    record=$records/$token
    exec 8>"$record"
    flock 8
  else
    record=$records/.$token-$me
    exec 8>"$record"
  fi
  description >&8
}

# note FIELD: adds it to the record.
note() {
  printf '%s\0' "$1" >&8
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
        case $mode:$old in ???:*" $mode") has_mode=yes; esac  # Writing would clear a fourth digit.
      fi
      content$n >"$staged" && { [ -n "$has_mode" ] || chmod "$mode" "$staged"; }
  esac
}

# stage_in FOLDER: writes the new content there.
stage_in() {
  eval "staged$n=\$1/.toolkind-$token-$n.tmp backup$n=\$1/.toolkind-$token-$n-old.tmp"
  take $n
  [ "$mode" = none ] || try write
  if [ -n "$pieced" ] && ! fits "$staged" "$new"; then
    fits "$path" "$old" || give_up "conflict $n"
    give_up "error $n It could not be written in full"
  fi
}

stage() {
  nearest "$path"
  while is_pruned "$folder"; do folder=${folder%/*}; done
  if [ -w "$folder/" ] || ! can_write_in_place; then stage_in "$folder"; fi
}

# fits PATH FINGERPRINT
fits() {
  case $2 in
    none) [ ! -e "$1" ] && [ ! -L "$1" ] ;;
    link\ *) [ -L "$1" ] && read_link "$1" && [ "link $target" = "$2" ] ;;
    *)
      [ -f "$1" ] && [ ! -L "$1" ] || return
      found=$(mode_of "$1")
      case "$($sha256 <"$1") $found" in $2) ;; *) false; esac
  esac
}

# put SOURCE DESTINATION: plain mv would move it into a folder that the destination leads to.
put() {
  [ ! -L "$1" ] || [ ! "$1" -ef "$2" ] || [ -L "$2" ] || rm -f "$2"  # GNU's mv puts no link over its own target.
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
    note "$folder"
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

# In a sticky folder, a link to another user's file could not be removed again.
back_up() {
  { [ ! -L "$path" ] && [ ! -k "${backup%/*}/" ] && ln "$path" "$backup"; } 2>/dev/null || cp -a "$path" "$backup"
}

swap() {
  [ -n "$staged" ] || { write_in_place; return; }
  if [ "$old" != none ] && [ "$numbers" != 0 ] && ! message=$(back_up 2>&1); then
    fits "$path" "$old" || give_up "conflict $n"
    give_up "error $n $message"
  fi
  fits "$path" "$old" || give_up "conflict $n"
  if [ "$mode" = none ]; then
    try rm -f "$path"
  else
    make_folders
    if ! message=$(put "$staged" "$path" 2>&1); then
      can_write_in_place || give_up "error $n $message"
      rm -f "$staged" "$backup"
      write_in_place
      return
    fi
  fi
  reversals="reverse $n swap_back; $reversals"
  [ "$mode" != none ] || prune_folders
}

swap_back() {
  if [ "$old" = none ]; then rm -f "$path"; else put "$backup" "$path"; fi
}

# A file on a bind mount, or in a sticky or read-only folder, may be writable though it cannot be replaced.
can_write_in_place() {
  [ "$mode" != none ] && [ "$mode" != link ] && [ -f "$path" ] && [ ! -L "$path" ] && [ -w "$path" ]
}

# Both contents are kept beside the record until the file itself has been overwritten.
write_in_place() {
  stage_in "$records"
  try cp -p "$path" "$backup"
  fits "$path" "$old" || give_up "conflict $n"
  if ! message=$(cat "$staged" 2>&1 >"$path"); then
    write_back || is_torn=yes
    give_up "error $n $message"
  fi
  reversals="reverse $n write_back; $reversals"
}

write_back() {
  cat "$backup" >"$path"
}

# reverse N COMMAND: takes a change back, unless another program has saved the file since.
reverse() {
  take $1
  if ! fits "$path" "$new"; then saved_meanwhile="$saved_meanwhile $n"; elif ! $2; then is_torn=yes; fi
}

change_all() {
  open_record
  for n in $numbers; do take $n; stage; done
  note begun
  for n in $numbers; do take $n; swap; done
  note done
  reversals= is_done=yes
  clean_up
}

# with_folders FOLDER...: takes the locks that sessions on the far side itself take, on the nearest that exist.
# Each redirection keeps the one before it open. All are let go if one is taken, which rules out deadlock.
with_folders() {
  if [ $# = 0 ]; then change_all; return; fi
  nearest "$1/"
  shift
  case $locked in *"$token$folder$token"*) with_folders "$@"; return; esac
  locked=$locked$token$folder$token
  if [ -r "$folder/" ]; then { flock -n 9 && with_folders "$@"; } 9<"$folder/"; else with_folders "$@"; fi
}

# Without flock, one lock serves all of a user's commits: a link that names its holder.
with_link() {
  lock=/tmp/.toolkind-$(id -u).lock
  me=$(exec sh -c 'echo $PPID')  # $$ is not this subshell.
  if ln -s $me "$lock"; then
    locked_link=$lock
    change_all
  elif mkdir "$lock.breaking"; then
    holder=$(readlink "$lock") && ! kill -0 "$holder" && [ "$(readlink "$lock")" = "$holder" ] && rm -f "$lock"
    rmdir "$lock.breaking"
  fi
}

# commit FOLDER...: the folders to lock. It waits only briefly for them, so that the caller can be cancelled.
commit() {
  trap '' HUP INT PIPE TERM
  trap 'roll_back; [ -z "$locked_link" ] || rm -f "$locked_link"' EXIT  # The shell itself may fail.
  folders=0 reversals= made= locked_link= record= saved_meanwhile= is_torn= is_done= tries=0
  while [ -z "$is_done" ]; do
    [ $((tries += 1)) = 1 ] || sleep 0.01
    [ $tries -lt 30 ] || give_up busy
    if command -v flock >/dev/null; then locked=; with_folders "$@"; else with_link; fi
  done
  printf 'done '
  eval "printf '%s\\0' $made"
}
