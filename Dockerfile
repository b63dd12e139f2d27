# A target for each service. Build them with `npm run images`, which first makes what is copied here.
# Nothing is run in an image, so a build needs no network beyond the bases, and no emulator for another architecture.

# Has /usr/local/bin/node.
ARG BASE=docker.io/library/node:24-trixie-slim
# These two get that program, so they need BASE's C library. One has NGINX with its stream module, the other git, ssh and tar.
ARG NGINX_BASE=docker.io/library/nginx:1.30-trixie
ARG GIT_BASE=docker.io/library/buildpack-deps:trixie-scm

FROM ${BASE} AS service
# The charts name no user, and a kubelet can check runAsNonRoot only against a number.
USER 65534:65534
ENTRYPOINT ["node", "/app/main.js"]

FROM service AS placement-webhook
COPY LICENSE packages/placement-webhook/package.json packages/placement-webhook/dist/main.js packages/placement-webhook/dist/main.js.LEGAL.txt /app/

FROM service AS node-syncer
COPY LICENSE packages/node-syncer/package.json packages/node-syncer/dist/main.js packages/node-syncer/dist/main.js.LEGAL.txt /app/

FROM service AS kubelet-proxy
COPY LICENSE packages/kubelet-proxy/package.json packages/kubelet-proxy/dist/main.js packages/kubelet-proxy/dist/main.js.LEGAL.txt /app/

FROM service AS vm-provider
COPY LICENSE packages/vm-provider/package.json packages/vm-provider/dist/main.js packages/vm-provider/dist/main.js.LEGAL.txt /app/

FROM service AS metal-provider
COPY LICENSE packages/metal-provider/package.json packages/metal-provider/dist/main.js packages/metal-provider/dist/main.js.LEGAL.txt /app/

FROM service AS capi-provider
COPY LICENSE packages/capi-provider/package.json packages/capi-provider/dist/main.js packages/capi-provider/dist/main.js.LEGAL.txt /app/

FROM service AS karpenter-shim
ARG TARGETARCH
COPY dist/linux-${TARGETARCH}/bridge /app/
COPY LICENSE packages/karpenter-shim/package.json packages/karpenter-shim/dist/main.js packages/karpenter-shim/dist/main.js.LEGAL.txt /app/

FROM service AS tenant-cluster
ARG TARGETARCH
COPY dist/linux-${TARGETARCH}/etcdutl /usr/local/bin/
COPY LICENSE packages/tenant-cluster/package.json packages/tenant-cluster/dist/main.js packages/tenant-cluster/dist/main.js.LEGAL.txt /app/

FROM ${GIT_BASE} AS tofu-provider
ARG TARGETARCH
COPY --from=service /usr/local/bin/node /usr/local/bin/
COPY dist/linux-${TARGETARCH}/tofu /usr/local/bin/
COPY LICENSE packages/tofu-provider/package.json packages/tofu-provider/dist/main.js packages/tofu-provider/dist/main.js.LEGAL.txt /app/
USER 65534:65534
ENTRYPOINT ["node", "/app/main.js"]

FROM ${NGINX_BASE} AS cloud-controller
COPY --from=service /usr/local/bin/node /usr/local/bin/
COPY LICENSE packages/cloud-controller/package.json packages/cloud-controller/dist/main.js packages/cloud-controller/dist/main.js.LEGAL.txt /app/
# NGINX's image asks for SIGQUIT.
STOPSIGNAL SIGTERM
USER 65534:65534
ENTRYPOINT ["node", "/app/main.js"]
