# A tenant's network in the lab's stand-in cloud, whose address is the property `api`. It needs curl, and no plugin.

locals {
  properties = var.vcluster.properties
  network    = "${var.vcluster.name}-${var.vcluster.namespace}"
}

resource "terraform_data" "network" {
  input = "${local.properties["api"]}/networks/${local.network}"

  provisioner "local-exec" {
    command     = "curl --silent --show-error --fail-with-body --noproxy '*' --request PUT --data {} \"$URL\""
    environment = { URL = self.input }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "curl --silent --show-error --fail-with-body --noproxy '*' --request DELETE \"$URL\""
    environment = { URL = self.input }
  }
}

output "network" {
  value = local.network
}
