#!/usr/bin/env bash
# Shows that Berth works as users get it, away from the checkout: from this machine's
# archive in dist/, and from `go install` of the last commit. Run it with `make check-dist`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
module=$(go -C "$checkout" list -m)
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT
cd "$scratch"
unset BERTH_SERVER BERTH_TOKEN

cat >node.yaml <<'END'
{apiVersion: v1, kind: Node, metadata: {name: only-node}, status: {allocatable: {cpu: 2, pods: 10}}}
END
cat >pod.yaml <<'END'
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: web}]}}
END

# try FOLDER serves and schedules with the programs in a folder.
try() {
	local line address=
	"$1/berth" version
	"$1/berth-extender" --help >/dev/null
	"$1/berth-expander" --help >/dev/null
	"$1/berth-webhook" --help >/dev/null
	mkfifo "$1/log"
	"$1/berth" serve --data-dir "$1/data" --grpc-addr 127.0.0.1:0 --http-addr 127.0.0.1:0 --load node.yaml 2>"$1/log" &
	server=$!
	exec 3<"$1/log"
	while [ -z "$address" ] && read -r -t 60 line <&3; do
		echo "$line"
		if [[ $line =~ msg=serving.*grpc=([^ ]+) ]]; then address=${BASH_REMATCH[1]}; fi
	done
	"$1/berth" schedule --server "${address:?it did not serve}" -f pod.yaml | grep only-node
	kill "$server"
	wait "$server"
	server=
}

echo "== the archive"
(cd "$checkout/dist" && shasum -a 256 -c checksums.txt)
mkdir archive
tar -xzf "$checkout"/dist/berth_*_"$(go env GOHOSTOS)_$(go env GOHOSTARCH)".tar.gz -C archive
archive/kubectl-berth --help | grep 'kubectl berth' >/dev/null
try archive

echo "== go install"
# Git reads the module from a copy of the checkout. Its dependencies come from the
# usual cache, where go.sum has vouched for them, into one that is thrown away.
go -C "$checkout" mod download
git init -q --bare -b main origin.git
git -C "$checkout" push -q "$scratch/origin.git" HEAD:refs/heads/main
cache=$(go env GOMODCACHE)
GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 \
	GIT_CONFIG_KEY_0="url.file://$scratch/origin.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GOPRIVATE=$module GOPROXY="file://$cache/cache/download" GOSUMDB=off \
	GOMODCACHE=$scratch/modules GOBIN=$scratch/installed GOFLAGS='-modcacherw -trimpath' CGO_ENABLED=0 \
	go install "$module/cmd/...@main"
try installed
echo "Both serve and schedule."
