# All that differs between systems: Linux with coreutils or BusyBox on one hand, macOS and the BSDs on the other.

# `stat "$stat_flag" "$stat_format"` prints the mode in hex, size, inode, seconds, a time with a fraction, and the name.
if stat -c %i / >/dev/null 2>&1; then
  stat_flag=-c stat_format='%f %s %i %Y %y|%n' onto_link=-T
  mode_of() { stat -c %a "$1"; }
else
  stat_flag=-f stat_format='%Xp %z %i %m %Fm|%N' onto_link=-h
  mode_of() { printf %o $((0$(stat -f %Op "$1") & 07777)); }
fi

if command -v sha256sum >/dev/null; then sha256=sha256sum; else sha256='shasum -a 256'; fi

# Both run their arguments in a session of their own, and $detached does not wait: a second setsid has to fork.
if command -v setsid >/dev/null; then
  new_session=setsid detached='setsid setsid'
else
  new_session='perl -MPOSIX -e setsid;exec@ARGV' detached='perl -MPOSIX -e fork&&exit;setsid;exec@ARGV'
fi

# processes: a line for each, with its id, parent, session and state. Without /proc, a group stands for a session.
# marked MARK: /proc/ID/environ of each that has the mark in its environment. Without /proc, none is known to.
if grep -qs . /proc/self/stat; then
  processes() {
    cat /proc/[0-9]*/stat | awk '{ id = $1; sub(/.*\) /, ""); print id, $2, $4, ($18 > 1 ? "threads" : $1) }'
  }
  marked() { grep -lsF "$1" /proc/[0-9]*/environ; }
else
  processes() { ps -A -o pid= -o ppid= -o pgid= -o stat=; }
  marked() { :; }
fi
