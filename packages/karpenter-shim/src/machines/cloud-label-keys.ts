import { DEPRECATED_LABELS } from "@nodeyard/auto-nodes/pools";
import { NodeLabel } from "@nodeyard/types";

/** What a cloud's controller overwrites when it initializes a Node: each label's old name and its new one. */
export const CLOUD_LABEL_PAIRS = [...DEPRECATED_LABELS].filter(
  ([, key]) => key !== NodeLabel.arch && key !== NodeLabel.os,
);
