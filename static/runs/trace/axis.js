// One time axis for the whole run. Time in which it did no work, such as a wait for a person, is squeezed.
const PAUSE_SHARE = 0.08;
const ALL_PAUSES_SHARE = 0.4;

export class Axis {
  /** `work` holds the run's own bars, one for each attempt. */
  constructor(work, now, endsWaiting) {
    const stretches = [];
    for (const [index, bar] of work.entries()) {
      const to = bar.to ?? Math.max(now, bar.from);
      stretches.push({ from: bar.from, to });
      const next = work[index + 1]?.from ?? (endsWaiting ? Infinity : undefined);
      if (next) stretches.push({ from: to, to: next, pause: true });
    }
    const pauses = stretches.filter((stretch) => stretch.pause).length;
    const pauseShare = Math.min(PAUSE_SHARE, ALL_PAUSES_SHARE / pauses);
    const length = ({ from, to }) => Math.max(to - from, 1);
    this.workMs = stretches.reduce((sum, stretch) => sum + (stretch.pause ? 0 : length(stretch)), 0);
    let left = 0;
    for (const stretch of stretches) {
      const width = stretch.pause ? pauseShare : (length(stretch) / this.workMs) * (1 - pauses * pauseShare);
      Object.assign(stretch, { left, width });
      left += width;
    }
    this.stretches = stretches;
  }

  /** From 0 to 1. Null stands for a time that has not come yet. */
  place(time) {
    const stretch = time === null ? undefined : this.stretches.find(({ to }) => time <= to);
    if (!stretch) return 1;
    return stretch.left + stretch.width * Math.max(0, (time - stretch.from) / (stretch.to - stretch.from || 1));
  }
}
