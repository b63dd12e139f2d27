import { ClaimAnnotation, type Labels, type MachineClaim } from "@nodeyard/types";

export type AnnotationKey = keyof typeof ClaimAnnotation;

export function getAnnotation(claim: MachineClaim, key: AnnotationKey): string | undefined {
  return claim.metadata.annotations?.[ClaimAnnotation[key]];
}

export function getNodeLabels(claim: MachineClaim): Labels {
  return JSON.parse(getAnnotation(claim, "nodeLabels") ?? "{}") as Labels;
}
