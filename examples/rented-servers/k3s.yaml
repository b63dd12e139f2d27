# cloud-controller's values for three rented servers that run k3s.
#
# First put this into /etc/rancher/k3s/config.yaml on each, and restart k3s:
#
#   disable: [servicelb]
#   node-external-ip: THIS_SERVERS_PUBLIC_ADDRESS
#
# Traefik's Service then gets the three addresses, on ports 80 and 443. Close 30000-32767 to the outside.
loadBalancer:
  nginx:
    nodeSelector: { node-role.kubernetes.io/control-plane: "true" }
