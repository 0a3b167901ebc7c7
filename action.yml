name: Berth gate
description: Fail a release whose pods would not run, before it is applied.
inputs:
  release:
    description: The rendered manifests, as a file or a folder.
    required: true
  namespace:
    description: The namespace of objects that name none.
    default: default
  server:
    description: A Berth server, as HOST:PORT, reached over TLS. Give this or inventory.
  token:
    description: The token to show it.
  inventory:
    description: An export of the cluster.
  flags:
    description: More flags of `berth gate`, one on each line, such as --survive=zone.
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with: {go-version: "1.26", cache: false}
    - shell: bash
      run: go -C "$GITHUB_ACTION_PATH" build -o "$RUNNER_TEMP/berth/" ./cmd/berth && echo "$RUNNER_TEMP/berth" >> "$GITHUB_PATH"
    - shell: bash
      # Inputs go through the environment, so that none is ever read as a command.
      env:
        RELEASE: ${{ inputs.release }}
        NAMESPACE: ${{ inputs.namespace }}
        SERVER: ${{ inputs.server }}
        BERTH_TOKEN: ${{ inputs.token }}
        INVENTORY: ${{ inputs.inventory }}
        FLAGS: ${{ inputs.flags }}
      run: |
        args=(--filename="$RELEASE" --namespace="$NAMESPACE")
        [ -z "$SERVER" ] || args+=(--server="$SERVER" --server-tls)
        [ -z "$INVENTORY" ] || args+=(--inventory="$INVENTORY")
        while IFS= read -r flag; do [ -z "$flag" ] || args+=("$flag"); done <<< "$FLAGS"
        berth gate "${args[@]}" -o markdown >> "$GITHUB_STEP_SUMMARY"
