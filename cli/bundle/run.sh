#!/bin/sh
# Starts the program in ./program under the Racehive agent. Arguments go to the program.
# `./run --racehive-status` shows what was sent.
set -eu
# Built-in commands where they will do, since a short program would notice each process.
here=$(readlink -f "$0")
here=${here%/*}
kit=$here/racehive
IFS= read -r program <"$kit/program"
read -r hive <"$kit/hive"

if [ "${1-}" = --racehive-status ]; then
  shift
  exec "$kit/racehive" agent status "$@"
fi

printf >&2 '%s\n' "This is a test build of $program that looks for data races, and reports to $hive.
  It sends: which places in the code ran together, how often, how the program ended, coarse
    facts about this machine, and a random id. Never your data, files, arguments or environment.
  It sometimes pauses a thread for up to 20 ms. That can make a bug that is already in the
    program show itself, even as a crash, so do not trust it with work that you cannot lose.
  To see what was sent: $0 --racehive-status"

set -- --hive "$hive" --token-file "$kit/token" -- "$here/program/$program" "$@"
[ ! -e "$kit/ca.pem" ] || set -- --ca-file "$kit/ca.pem" "$@"
[ ! -e "$kit/behind-proxy" ] || set -- --behind-proxy "$@"
unset RACEHIVE_CA_FILE RACEHIVE_BEHIND_PROXY
export LD_LIBRARY_PATH="$here/program${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$kit/racehive" agent "$@"
