import { expect, it } from "vitest";
import { buildState } from "../test-fixtures.ts";
import { findProviderId } from "./provider-id.ts";
import type { State } from "./state.ts";

const aws = { aws_instance: { id: "i-0abc", availability_zone: "eu-west-1a" } };
const hetzner = { hcloud_server: { id: "42" } };
const gce = { google_compute_instance_from_template: { project: "demo", zone: "europe-west1-b", name: "team-001" } };

it.each<[string, State]>([
  ["aws:///eu-west-1a/i-0abc", buildState({ random_integer: { id: "1" }, ...aws })],
  ["gce://demo/europe-west1-b/team-001", buildState({ google_compute_instance_template: { name: "t" }, ...gce })],
  ["azure:///subscriptions/s/vm", buildState({ azurerm_linux_virtual_machine: { id: "/subscriptions/s/vm" } })],
  ["openstack:///5f1e", buildState({ openstack_compute_instance_v2: { id: "5f1e" } })],
  ["hcloud://42", buildState({ ...aws, ...hetzner }, { machine_resource: "hcloud_server.this" })],
  ["vsphere://4210", buildState(aws, { provider_id: "vsphere://4210" })],
])("finds %s", (expected, state) => {
  expect(findProviderId(state)).toBe(expected);
});

it.each<[string, State]>([
  ["no resource of a known type", buildState({ terraform_data: {} })],
  ["several machines", buildState({ ...aws, ...hetzner })],
  ["not the address of a resource", buildState(aws, { machine_resource: "aws_instance.other" })],
  ["No ID is known for aws_instance.this", buildState({ aws_instance: { id: "i-0abc" } })],
  ["No ID is known for vm.this", buildState({ vm: { id: "1" } }, { machine_resource: "vm.this" })],
  ["not of the form", buildState(aws, { provider_id: "i-0abc" })],
  ["not of the form", buildState(aws, { provider_id: "nodeyard://other/claim" })],
  ["not of the form", buildState(aws, { provider_id: ["aws:///a/b"] })],
  ["nonsensitive()", { resources: [], outputs: { provider_id: { value: "aws:///a/b", sensitive: true } } }],
])("refuses with: %s", (message, state) => {
  expect(() => findProviderId(state)).toThrow(message);
});
