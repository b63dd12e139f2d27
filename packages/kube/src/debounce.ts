export interface Debounced {
  (): void;
  cancel(): void;
}

/** Runs the task `delayMs` after the first call, once for all calls until then. So steady calls cannot postpone it. */
export function debounce(task: () => void, delayMs: number): Debounced {
  let timer: NodeJS.Timeout | undefined;
  const cancel = (): void => {
    clearTimeout(timer);
    timer = undefined;
  };
  const schedule = (): void => {
    timer ??= setTimeout(() => {
      timer = undefined;
      task();
    }, delayMs);
  };
  return Object.assign(schedule, { cancel });
}
