#!/bin/sh
# Serves examples/cluster, built up a revision at a time so that it has a history.
# Usage: serve.sh BERTH [flags of berth serve]
set -eu
berth=$1
examples=$(dirname "$0")
shift

populate() {
	for file in api cart payments nodes search; do
		"$berth" apply --server "$grpc" -f "$examples/cluster/$file.yaml" >/dev/null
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

END
}

# The addresses come from the server's own log, so if another server has the port,
# nothing is written to that one.
"$berth" serve --load "$examples/cluster/namespace.yaml" --load "$examples/cluster/nodes.yaml" \
	--load "$examples/earlier.yaml" "$@" 2>&1 | {
	grpc=
	while IFS= read -r line; do
		printf '%s\n' "$line"
		case $line in *msg=serving*)
			grpc=${line#* grpc=} http=${line#* http=}
			grpc=${grpc%% *} http=${http%% *}
			populate
		esac
	done
	[ -n "$grpc" ]
}
