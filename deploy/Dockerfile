# This gives the same files as the image of make dist, which needs no Docker.
# From the repository's root: docker build -f deploy/Dockerfile -t localhost/sluice:dev .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY pkg pkg
COPY tools tools
RUN CGO_ENABLED=0 go run -trimpath ./tools/cacerts >/ca-certificates.crt
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -tags grpcnotrace -pgo=cmd/webhook/cpu.pgo \
    -ldflags "-s -w -X sluice.dev/sluice/internal/version.release=$VERSION" \
    -o /sluice-webhook ./cmd/webhook

FROM scratch
COPY --from=build /ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /sluice-webhook /sluice-webhook
ARG VERSION
LABEL org.opencontainers.image.version=$VERSION
USER 65532:65532
EXPOSE 9443 8000
ENTRYPOINT ["/sluice-webhook"]
