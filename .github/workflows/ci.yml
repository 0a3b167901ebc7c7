name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", cache-dependency-path: "**/go.sum"}
      - uses: actions/setup-node@v5
        with: {node-version: 20, cache: npm, cache-dependency-path: clients/web/package-lock.json}
      - uses: mamba-org/setup-micromamba@v2
      # The runner's image has these. Without Chromium, .ci/run would need root.
      - run: cc --version && chromium --version
      - run: sudo apt-get update -qq && make control-plane # likewise for promtool
      - run: .ci/run

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 0} # tags name the version
      - uses: actions/setup-go@v6
        with: {go-version: "1.26"}
      - run: make dist check-dist
      - run: make image
      - run: docker run --rm berth:dev version
      - uses: actions/upload-artifact@v5
        with: {name: dist, path: dist}
