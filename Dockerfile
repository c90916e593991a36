FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -tags kustomize_disable_go_plugin_support \
    -ldflags="-s -w -X github.com/gitopsctl/gitopsctl/cmd/internal/cli.version=$VERSION" -o /out/gitopsctl ./cmd/gitopsctl

# The base adds CA certificates and time zones, and has no shell and no git.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/gitopsctl /gitopsctl
# With a read-only root, mount a writable /tmp.
ENV XDG_CACHE_HOME=/tmp/cache
USER 65532:65532
ENTRYPOINT ["/gitopsctl"]
CMD ["controller"]
