// The lines by which the join script, which the shim writes, reports to the provider that reads a machine's output.

/** Followed by the name of the step that starts, in lower case and hyphens. */
export const JOIN_STEP_PREFIX = "nodeyard: step ";
/** Followed by `STEP: REASON: MESSAGE`, where the reason is one CamelCase word. A later step line withdraws it. */
export const JOIN_FAILURE_PREFIX = "nodeyard: failed at ";
/** The join has finished. */
export const JOIN_DONE_LINE = "nodeyard: joined";
