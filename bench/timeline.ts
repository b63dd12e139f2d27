/** When something first passed each of its points. */
export class Timeline<Point extends string> {
  private readonly times = new Map<Point, number>();

  /** Only the first time counts. */
  mark(point: Point, at = performance.now()): void {
    if (!this.times.has(point)) this.times.set(point, at);
  }

  /**
   * The seconds from each point to the next, by the later one. They add up to the time from the first point to the last:
   * a point that was passed before an earlier one in the list gets no time, and none gets time after the last.
   */
  split(points: readonly Point[]): Map<Point, number> {
    const times = points.map((point) => {
      const at = this.times.get(point);
      if (at === undefined) throw new Error(`the point "${point}" was never passed`);
      return at;
    });
    const [first = NaN, last = NaN] = [times[0], times.at(-1)];
    const reach = (index: number): number => Math.min(Math.max(first, ...times.slice(0, index + 1)), last);
    return new Map(points.slice(1).map((point, index) => [point, (reach(index + 1) - reach(index)) / 1000]));
  }
}
