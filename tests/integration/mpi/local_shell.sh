#!/bin/sh
# Stands in for ssh, so that a launcher starts the daemons of several hosts on this one.
while [ "${1#-}" != "$1" ]; do shift; done
mkdir -p "$TMPDIR/$1"
export TMPDIR="$TMPDIR/$1"
shift
exec sh -c "$*"
