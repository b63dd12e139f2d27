# cloud-controller's values for three rented servers that run RKE2.
#
# First put this into /etc/rancher/rke2/config.yaml on each, and restart rke2-server:
#
#   node-external-ip: THIS_SERVERS_PUBLIC_ADDRESS
#
# RKE2's ingress has 80 and 443 as hostPorts on every node. Keep using it for HTTP, or list it under `disable` there to
# give those ports to a Service. Close 30000-32767 to the outside.
loadBalancer:
  nginx:
    nodeSelector: { node-role.kubernetes.io/control-plane: "true" }
