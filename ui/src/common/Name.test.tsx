// @vitest-environment happy-dom
import { render, screen } from "@testing-library/react";
import { expect, test } from "vitest";

import { Name } from "./Name";

test("the role of a MirrorMaker 2 connector is never what is cut", () => {
  const name = "kafka/eu->us.MirrorCheckpointConnector@dr";
  render(<Name text={name} />);
  const whole = screen.getByTitle(name);
  expect(whole.textContent).toBe("kafka/eu->us Checkpoint@dr");
  expect(whole.querySelector(":scope > :not(.clip)")?.textContent).toBe(" Checkpoint@dr");
});
