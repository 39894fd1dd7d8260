import { DASH, time, timeParts } from "./format";

/** A grid track that is wide enough for a day and a time. */
export const TIME_WIDTH = "112px";

/** A time in a cell. If room runs out it loses its milliseconds, then its day, and never its clock. */
export function Time({ at, milliseconds }: { at?: string | null; milliseconds?: boolean }) {
  if (!at) return <span>{DASH}</span>;
  const { shortDate, clock, fraction } = timeParts(at);
  return (
    <time className="time" dateTime={at} title={time(at, { milliseconds })}>
      <span>
        {shortDate && <span className="clip">{shortDate}&nbsp;</span>}
        <span className="clock">{clock}</span>
      </span>
      {milliseconds && <span>{fraction}</span>}
    </time>
  );
}
