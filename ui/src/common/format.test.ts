import { expect, test } from "vitest";

import { timeParts } from "./format";

test.each([
  ["2026-12-31T00:00:05", ""],
  ["2026-12-30T00:00:05", "Dec 30"],
  ["2025-12-31T00:00:05", "2025-12-31"],
])("%s has the short date %j, and its time of day apart", (at, shortDate) => {
  const today = new Date("2026-12-31T09:00:00");
  expect(timeParts(at, today)).toMatchObject({ shortDate, clock: "00:00:05" });
});
