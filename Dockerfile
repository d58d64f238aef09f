# The image needs no other image and no network. Its files come from the release command:
#
#	go run ./release -version v0.1.0 -platforms linux/amd64
#	docker build -t loadcell .
FROM scratch
# BuildKit sets this to the platform being built. The older builder leaves it empty.
ARG TARGETARCH
# The binary, CA certificates, licences, and /tmp and /work, which any user may write to.
ADD dist/rootfs_linux_${TARGETARCH:-amd64}.tar.gz /
ENV PATH=/usr/bin
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["loadcell"]
