# One image with both programs. See docs/deploy.md.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN make dist PLATFORMS="$TARGETOS/$TARGETARCH" VERSION="$VERSION" \
	&& mkdir /out && tar -xzf dist/*.tar.gz -C /out --strip-components=1

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/brunt /out/brunt-gateway /usr/local/bin/
COPY --from=build /out/LICENSE /out/THIRD-PARTY-LICENSES.txt /usr/share/doc/brunt/
USER 65532:65532
WORKDIR /home/nonroot
CMD ["brunt", "--help"]
