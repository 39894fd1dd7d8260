/**
 * How many rows the visible ones moved by when the list changed. The median is taken, so that one
 * row that jumps elsewhere, as a connector does when it fails, does not drag the view with it.
 */
export function rowShift(
  before: string[],
  after: string[],
  first: number,
  visible: number,
): number {
  // Only the visible rows are indexed, since the list may have tens of thousands.
  const places = new Map(before.slice(first, first + visible).map((key, at) => [key, first + at]));
  const shifts: number[] = [];
  after.forEach((key, index) => {
    const place = places.get(key);
    if (place !== undefined) shifts.push(index - place);
  });
  shifts.sort((a, b) => a - b);
  return shifts[Math.floor(shifts.length / 2)] ?? 0;
}
