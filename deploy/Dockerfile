# Build from the top of the checkout: docker build -f deploy/Dockerfile -t weighvane .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /out/weighvane ./cmd/weighvane \
 && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/weighvane /usr/local/bin/weighvane
# The service writes here only with the embedded broker or store.
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build --chown=65532:65532 /out/empty /tmp
WORKDIR /data
USER 65532:65532
# In the environment, so that every command run in the container finds the settings.
ENV WEIGHVANE_CONFIG=/etc/weighvane/weighvane.yaml
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/weighvane"]
CMD ["run"]
