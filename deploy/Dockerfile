# From the repository's root: docker build -f deploy/Dockerfile -t localhost/sluice:dev .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY pkg pkg
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -tags grpcnotrace \
    -ldflags "-s -w -X sluice.dev/sluice/internal/version.release=$VERSION" \
    -o /sluice-webhook ./cmd/webhook

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /sluice-webhook /sluice-webhook
USER 65532:65532
EXPOSE 9443 8000
ENTRYPOINT ["/sluice-webhook"]
