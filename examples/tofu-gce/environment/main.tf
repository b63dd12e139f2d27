# One tenant's private network on Google Compute Engine, with a way out through Cloud NAT.

terraform {
  required_providers {
    google = { source = "hashicorp/google", version = "~> 7.0" }
  }
}

locals {
  properties = var.vcluster.properties
  range      = lookup(local.properties, "vcluster.com/vpc-cidr", "10.10.0.0/16")

  # A network's name is global. The environment of a further region has a suffix, after the tenant and the provider.
  provider = var.vcluster.nodeProvider.metadata.name
  suffix   = trimprefix(regex("[.].*", var.vcluster.nodeEnvironment.metadata.name), ".${local.provider}")
  tenant   = "${var.vcluster.namespace}/${var.vcluster.name}/${local.provider}${local.suffix}"
  name     = "nodeyard-${substr(var.vcluster.name, 0, 30)}-${substr(sha256(local.tenant), 0, 8)}"
}

provider "google" {
  project = local.properties["project"]
  region  = local.properties["region"]
}

resource "google_compute_network" "tenant" {
  name                    = local.name
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "nodes" {
  name                     = local.name
  network                  = google_compute_network.tenant.id
  ip_cidr_range            = local.range
  private_ip_google_access = true
}

resource "google_compute_firewall" "between_nodes" {
  name          = local.name
  network       = google_compute_network.tenant.id
  source_ranges = [local.range]

  allow {
    protocol = "all"
  }
}

resource "google_compute_router" "way_out" {
  name    = local.name
  network = google_compute_network.tenant.id
}

resource "google_compute_router_nat" "way_out" {
  name                               = local.name
  router                             = google_compute_router.way_out.name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
}

output "subnetwork" {
  value = google_compute_subnetwork.nodes.self_link
}
