# Following a long script through separate calls. Its output waits in the folder $spool, in numbered blocks.

# pause SECONDS: in steps, so that no long `sleep` is left behind when it is killed.
pause() {
  left=$1
  while [ $((left -= 1)) -ge 0 ]; do sleep 1; done
}

abandoned() {
  while rm "$spool/wanted"; do pause 60; done
  rm -rf "$spool"
}

# detach SCRIPT: `&` would have it ignore SIGINT.
detach() {
  mkdir -m 700 "$spool" && : >"$spool/wanted" && printf %s "$1" >"$spool/script" || exit
  $detached sh "$spool/script" </dev/null >/dev/null 2>&1
}

# It stays at most 64 blocks ahead of their collection.
relay() {
  n=0
  while dd bs=65536 count=1 of="$spool/next" && [ -s "$spool/next" ]; do
    mv "$spool/next" "$spool/$n"
    while [ -e "$spool/$((n - 64))" ]; do sleep 0.05; done
    n=$((n + 1))
  done
  : >"$spool/end"
}

# collect FIRST: waits up to five seconds. Prints the next block's number or `end`, and then the blocks.
collect() {
  cd "$spool" && true >wanted || exit
  n=$1 tries=250
  until [ -e $n ] || [ -e end ] || [ $((tries -= 1)) = 0 ]; do sleep 0.02; done
  [ -e end ] && header=end || header=
  set --
  while [ -e $n ]; do set -- "$@" $n; n=$((n + 1)); done
  echo ${header:-$n}
  [ $# = 0 ] || { cat "$@"; rm "$@"; }
  [ -z "$header" ] || rm -rf "$spool"
}
