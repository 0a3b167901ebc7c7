#!/bin/sh
# Serves examples/cluster, built up a revision at a time so that it has a history.
# Usage: serve.sh BERTH [flags of berth serve]
set -eu
berth=$1
examples=$(dirname "$0")
shift

populate() {
	for file in api cart payments nodes search; do
		"$berth" apply --server "$grpc" -f "$examples/cluster/$file.yaml" >/dev/null || return
	done
	cat <<END

A small shop runs on six nodes, and three things are wrong with it.
See them at http://$http, or in another terminal:

  A pod is Pending. Each thing that it asks for exists, but not on one node.
    $berth explain deployment/search -n shop
    $berth blame deployment/search -n shop

  A service has three replicas, and one zone's failure takes them all.
    $berth resilience

  A Deployment is healthy, and its next rollout will stall.
    $berth rollout deployment/payments -n shop

Ctrl-C stops the server.

END
}

# The addresses come from the server's own log, so if another server has the port,
# nothing is written to that one. The log's reader ends only when the server has,
# whose last lines would otherwise meet a broken pipe.
folder=$(mktemp -d)
mkfifo "$folder/log"
{
	trap '' INT TERM
	rm -r "$folder"
	while IFS= read -r line; do
		printf '%s\n' "$line"
		case $line in *msg=serving*)
			grpc=${line#* grpc=} http=${line#* http=}
			grpc=${grpc%% *} http=${http%% *}
			populate || echo "The example is incomplete." >&2
		esac
	done
} <"$folder/log" &

# The server takes this script's place, so signals and the exit status are its own.
exec "$berth" serve --load "$examples/cluster/namespace.yaml" --load "$examples/cluster/nodes.yaml" \
	--load "$examples/earlier.yaml" "$@" >"$folder/log" 2>&1
