# One image with berth, berth-extender, berth-expander and berth-webhook. See docs/deploy.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/bin/ ./cmd/... && mkdir /out/data

FROM gcr.io/distroless/static:nonroot
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/data /var/lib/berth
# By number, so that a kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 7400 7401
ENTRYPOINT ["berth"]
