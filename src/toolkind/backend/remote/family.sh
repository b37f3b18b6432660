# Finding and ending a family of processes: those with its mark in their environment, those in its sessions, and all
# that descend from or share a session with one of these. That catches a daemon, and a child of `env -i`.
# A session given as -ID counts only while no process has that id, since its leader has gone and the id may be reused.

# members MARK SESSION...: sets $pids and $sessions.
members() {
  marked=$(grep -lsF "$1" /proc/[0-9]*/environ)
  shift
  pids=$(cat /proc/[0-9]*/stat | awk -v marked="$(echo $marked)" -v given="$*" -v me=$$ '
    { pid = $1; sub(/.*\) /, ""); seen[pid]; if ($1 !~ /[ZX]/ || $18 > 1) { parent[pid] = $2; session[pid] = $4 } }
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

# interrupt_family MARK SESSION...
interrupt_family() {
  members "$@"
  kill -INT $pids
}

centiseconds() {
  read -r now _ </proc/uptime
  now=${now%.*}${now#*.}
}

# end_family MARK SESSION...: asks, forces after a second, and gives up after three.
end_family() {
  members "$@"
  kill -TERM $pids
  kill -CONT $pids
  centiseconds
  began=$now
  while [ -n "$pids" ] && [ $((now - began)) -lt 300 ]; do
    [ $((now - began)) -lt 100 ] || kill -KILL $pids
    sleep 0.02
    members "$1" $sessions
    centiseconds
  done
}
