# Running a program. Its output passes as it is, with frames in between: $mark, a letter, a value and a line feed.
# A frame is one small write, so it arrives whole.
#   f: why it cannot start   p: its session   e: error output, in base64   x: its status   c: the log is cut

frame() {
  printf '%s\n' "$mark$1$2"
}

# Copies input to output and to $log. Past the log's limit or on a full disk, tee carries on without the log.
logged() {
  [ -n "$log" ] || exec cat
  trap '' XFSZ
  ulimit -f $log_blocks
  tee -a "$log" || frame c 1 >&5
}

framed() {
  while block=$(dd bs=65536 count=1 | base64 | fold) && [ -n "$block" ]; do
    for each in $block; do frame e $each; done
  done
}

refuse() {
  frame f "$1"
  exit
}

# Runs in the foreground, since `&` would have the program ignore SIGINT.
launch() {
  if [ -n "$terminal" ]; then
    exec 0<>"$terminal"
  elif [ -n "$input" ]; then
    exec <"$pipes/input"
  fi
  exec $hearing $new_session sh -c 'echo $$ >"$1"; printf "%sp%s\n" "$2" $$ >&4; shift 2; exec "$@" 4>&-' \
    sh "$pipes/id" "$mark" "$@" 4>&1 >"$pipes/output" 2>"$pipes/$errors" 3<&-
}

# A child may hold the output open long after the exit. With none left in the group, the rest is surely on its way.
report_late() {
  if kill -0 -$leader; then sleep 0.1; else sleep 3; fi >/dev/null 3<&-
  frame x $status
}

# supervise FOLDER PATH PROGRAM COMMAND...
supervise() {
  cd "$1" || refuse folder
  (PATH=$2; command -v -- "$3" >/dev/null) || refuse program
  shift 3
  pipes=$(mktemp -d) && mkfifo -m 600 "$pipes/output" "$pipes/errors" ${terminal:+"$terminal"} || refuse files
  [ -z "$log" ] || (umask 77; set -C; : >"$log") || { rm -rf "$pipes"; refuse files; }
  [ -z "$input" ] || echo "$input" | base64 -d >"$pipes/input" || { rm -rf "$pipes"; refuse files; }
  trap : HUP PIPE
  logged <"$pipes/output" 3<&- 5>&1 &
  pumps=$!
  if [ "$errors" = errors ]; then
    { logged <"$pipes/errors" | framed; } 3<&- 5>&1 &
    pumps="$pumps $!"
  fi
  { abandoned && { read -r leader <"$pipes/id"; end_family "$family" $leader; }; } >/dev/null &
  guard=$!
  # Only the shell's own remark, such as "Killed", tells a signal from an exit with the same status.
  { (launch "$@"); status=$?; } 2>"$pipes/remark"
  [ $status -le 128 ] || [ ! -s "$pipes/remark" ] || status=$((128 - status))
  read -r leader <"$pipes/id"
  rm -rf "$pipes" ${terminal:+"$terminal"}
  report_late &
  wait $pumps
  kill -KILL $! $guard
  wait $! $guard
  frame x $status
}

# type_into FIFO BASE64: opening it both ways first means that this never waits for a reader who has gone.
type_into() {
  [ -p "$1" ] && exec 4<>"$1" 5>"$1" 4<&- && echo "$2" | base64 -d >&5
}
