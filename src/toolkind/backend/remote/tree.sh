# Checkpoints. Contents are kept in a bare repository of toolkind's own, which has no settings, hooks or filters.

store=$state/checkpoints-1/objects.git

in_store() {
  env -i PATH="$PATH" GIT_CONFIG_NOSYSTEM=1 git --git-dir="$store" "$@"
}

# open_store DAYS KILOBYTES: drops the contents that have not been needed for so long, and all if there are too many.
open_store() {
  [ -d "$store" ] || return
  find "$store/objects" -type f -mtime "+$1" -exec rm -f {} +
  set -- $2 $(du -sk "$store")
  [ "$2" -le "$1" ] || rm -rf "$store"
}

# list_tree ROOT MOST SECONDS DIGEST TEST...: prints the time, the store's id and the listing's digest on a line, and
# then the listing, unless it still has that digest. It does not enter what the tests select.
list_tree() {
  if [ ! -s "$store/id" ]; then
    (umask 77; mkdir -p "$store" && in_store init -q --bare --template= && echo $$-$(date +%s) >"$store/id")
  fi
  read -r id <"$store/id" || return
  now=$(date +%s) root=$1 most=$2 seconds=$3 digest=$4
  shift 4
  if timeout "$seconds" true; then limit="timeout $seconds"; else limit=; fi
  if [ $stat_flag = -c ]; then format='%f %s %Y %Z %i %n'; else format='%Xp %z %m %c %i %N'; fi
  listing=$($limit find "$root" -exec stat $stat_flag "$mark$format" {} + ! -path "$root" \( "$@" \) -prune | head -n $most; echo .)
  [ $(($(date +%s) - now)) -lt "$seconds" ] || { echo slow; return; }
  set -- $(printf %s "$id$listing" | $sha256)
  echo "$now $id $1"
  [ "$1" = "$digest" ] || printf %s "${listing%.}"
}

# keep: prints the digest of each file that its input names, one on a line, or - for one that cannot be read.
keep() {
  umask 77
  names=$(cat)
  if digests=$(printf '%s\n' "$names" | hash_files); then
    echo "$digests"
  else
    printf '%s\n' "$names" | while IFS= read -r name; do printf '%s\n' "$name" | hash_files || echo -; done
  fi
}

hash_files() {
  in_store hash-object -w --no-filters --stdin-paths
}

# set_folder PATH [MODE]: without a mode, removes it if it is empty.
set_folder() {
  [ -d "$1" ] && resolve "$1" && [ "$real" = "$1" ] || return
  if [ -n "$2" ]; then chmod "$2" "$1"; else rmdir "$1"; fi
}

make_folder() {
  [ -e "$1" ] || { resolve "$1" && [ "$real" = "$1" ] && mkdir -m 700 "$1"; }
}
