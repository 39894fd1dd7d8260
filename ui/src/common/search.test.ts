import fc from "fast-check";
import { expect, test } from "vitest";

import { matcher } from "./search";

test("every character is taken as itself, in either case", () => {
  const text = fc.stringMatching(/^[!-~]{0,3}$/);
  const agrees = (typed: string, field: string) => {
    expect(matcher(typed)(null, field)).toBe(field.toLowerCase().includes(typed.toLowerCase()));
    expect(matcher(typed.toUpperCase())(field + typed)).toBe(true);
  };
  fc.assert(fc.property(text, text, agrees), { seed: 7, numRuns: 2000 });
});
