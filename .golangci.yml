version: "2"

run:
  build-tags: [etcd]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    misspell:
      # Kubernetes' own names are American, and the prose is British.
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Kubernetes' messages are interface, whatever their capitals and stops.
      checks: [all, -ST1005]
  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      # These are deprecated for outsiders alone.
      - linters: [staticcheck]
        text: "SA1019: .* is deprecated: only Berth's"

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/berthproject/berth
