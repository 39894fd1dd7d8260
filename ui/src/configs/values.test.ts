import { expect, test } from "vitest";

import { parse, reapplied, withoutTags } from "./values";

test("edits are made again on a config that changed meanwhile", () => {
  const opened = { kept: "1", edited: "1", removed: "1" };
  const current = { ...opened, kept: "theirs", added: "theirs" };
  expect(reapplied(opened, { kept: "1", edited: "mine" }, current)).toEqual({
    kept: "theirs",
    edited: "mine",
    added: "theirs",
  });
});

test("plain numbers and booleans are text, and what would lose digits is refused", () => {
  expect(parse('{"a": 3, "b": true, "c": "x"}')).toEqual({ a: "3", b: "true", c: "x" });
  expect(() => parse('{"id": 9007199254740993}')).toThrow("id in quotes");
  expect(() => parse("[]")).toThrow("JSON object");
});

test("documentation loses its tags, and keeps its placeholders", () => {
  expect(withoutTags("A <code>Pattern</code>.<p>For <topic>")).toBe("A Pattern. For <topic>");
});
