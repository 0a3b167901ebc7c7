version: v2
plugins:
  - local: .tools/protoc-gen-go
    out: proto
    opt: paths=source_relative
  - local: .tools/protoc-gen-go-grpc
    out: proto
    opt: paths=source_relative
  - local: .tools/protoc-gen-connect-go
    out: proto
    # "simple" gives unary methods grpc-go's signature, so one handler serves both.
    opt: [paths=source_relative, simple]
    exclude_types: [grpcplugin]
  - local: [go, run, ./internal/apidoc]
    out: docs/reference
    strategy: all
  - local: clients/web/node_modules/.bin/protoc-gen-es
    out: clients/web/src/gen
    opt: [target=ts, import_extension=js]
    exclude_types: [grpcplugin]
