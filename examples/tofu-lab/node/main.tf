# One machine in the lab's stand-in cloud. Values reach the shell as variables, and never as its text.

locals {
  properties = var.vcluster.properties
}

resource "terraform_data" "machine" {
  # Named after the claim, so that a second apply finds the machine of a first one that was killed.
  input = "${local.properties["api"]}/machines/${var.vcluster.nodeClaim.metadata.name}"

  provisioner "local-exec" {
    command = "printf %s \"$BODY\" | curl --silent --show-error --fail-with-body --noproxy '*' --request PUT --data-binary @- \"$URL\""
    environment = {
      URL = self.input
      BODY = jsonencode({
        type      = local.properties["instance-type"]
        network   = var.vcluster.nodeEnvironment.outputs.infrastructure["network"]
        resources = { for name, amount in var.vcluster.nodeType.spec.resources : name => amount if name != "pods" }
        userdata  = var.vcluster.userData
      })
    }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "curl --silent --show-error --fail-with-body --noproxy '*' --request DELETE \"$URL\""
    environment = { URL = self.input }
  }
}
