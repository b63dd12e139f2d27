import { GROUP, MutatingWebhookConfigurations, ValidatingWebhookConfigurations } from "@nodeyard/types";

export const CONFIGURATIONS = [MutatingWebhookConfigurations, ValidatingWebhookConfigurations];

export function getConfigurationName(name: string, namespace: string): string {
  return `${name}.${namespace}.${GROUP}`;
}
