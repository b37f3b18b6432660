# Finding and ending a family of processes: those with its mark in their environment, those in its sessions, and all
# that descend from or share a session with one of these. That catches a daemon, and a child of `env -i`.
# MARK may hold several marks, one to a line.
# A session given as -ID counts only while no process has that id, since its leader has gone and the id may be reused.

# members MARK SESSION...: sets $pids and $sessions.
members() {
  marked=$(marked "$1")
  shift
  pids=$(processes | awk -v marked="$(echo $marked)" -v given="$*" -v me=$$ '
    { seen[$1]; if ($4 !~ /^[ZX]/) { parent[$1] = $2; session[$1] = $3 } }
    END {
      split(given, list, " ")
      for (i in list) if (list[i] > 0) ours[list[i]]; else if (!((-list[i]) in seen)) ours[-list[i]]
      do {
        more = 0
        for (pid in session) if (!(pid in found) && session[pid] != session[me])
          if (index(marked, "/" pid "/") || parent[pid] in found || session[pid] in ours) {
            found[pid]; more = 1; pids = pids " " pid
            if (session[pid] > 0) ours[session[pid]]
          }
      } while (more)
      for (pid in found) if (session[pid] > 0) live[session[pid]]
      for (id in live) printf "%s ", id
      print ":" pids
    }')
  sessions=${pids%:*} pids=${pids#*:}
}

# signal_family NAME MARK SESSION...
signal_family() {
  signal=$1
  shift
  members "$@"
  kill -$signal $pids
}

# end_family MARK SESSION...: asks, forces after a second, and gives up after three.
end_family() {
  members "$@"
  kill -TERM $pids
  kill -CONT $pids
  for seconds in 0.02 0.03 0.05 0.1 0.2 0.3 0.3; do look_again "$1" || return; done
  for seconds in 0.02 0.03 0.05 0.1 0.3 0.5 1; do kill -KILL $pids; look_again "$1" || return; done
}

# look_again MARK: after $seconds, unless none is left.
look_again() {
  [ -n "$pids" ] && sleep $seconds && members "$1" $sessions
}
