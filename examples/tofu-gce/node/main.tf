# One worker on Google Compute Engine. It has no public address and no service account.

terraform {
  required_providers {
    google = { source = "hashicorp/google", version = "~> 7.0" }
  }
}

locals {
  properties = var.vcluster.properties
}

provider "google" {
  project = local.properties["project"]
  region  = local.properties["region"]
}

resource "google_compute_instance" "node" {
  # Named after the claim, so that a second apply runs into the machine of a first one that was killed.
  name         = "ny-${var.vcluster.nodeClaim.metadata.name}"
  zone         = local.properties["zone"]
  machine_type = local.properties["instance-type"]
  labels       = { tenant = var.vcluster.name }

  boot_disk {
    initialize_params {
      # Ubuntu's images run cloud-init.
      image = "ubuntu-os-cloud/ubuntu-2404-lts-amd64"
      type  = "pd-balanced"
      size  = 100
    }
  }

  network_interface {
    subnetwork = var.vcluster.nodeEnvironment.outputs.infrastructure["subnetwork"]
  }

  dynamic "scheduling" {
    for_each = local.properties["karpenter.sh/capacity-type"] == "spot" ? [true] : []
    content {
      provisioning_model          = "SPOT"
      preemptible                 = true
      automatic_restart           = false
      instance_termination_action = "DELETE"
    }
  }

  shielded_instance_config {
    enable_secure_boot = true
  }

  metadata = {
    user-data              = var.vcluster.userData
    block-project-ssh-keys = "true"
  }
}

output "addresses" {
  value = [google_compute_instance.node.network_interface[0].network_ip]
}
