// @vitest-environment happy-dom
import { screen } from "@testing-library/react";
import user from "@testing-library/user-event";
import { expect, test, vi } from "vitest";

import type { WorkloadRow } from "../api/bindings";
import { navigate, openWorkload, useRoute } from "../common/navigation";
import { Palette } from "../features/frame/Palette";
import { answer, showDialog, showPage } from "../testing";
import { CONNECTION } from "../testing/fixtures";
import { ErrorBoundary } from "./ErrorBoundary";
import { limitContextMenu } from "./menus";

vi.mock("../api/backend");

test("the palette puts an exact match first, however many others match", async () => {
  const names = [...Array.from({ length: 40 }, (_, n) => `old-orders-${n}`), "orders-eu", "orders"];
  const rows = names.map((name) => ({ name, status: "running" }) as WorkloadRow);
  const freshness = { updated_at: null, stale: false, problem: null, next_try: null };
  const cluster = { version: null, kafka_cluster_id: null };
  const list = { rows: [], cluster, workers: 1, gaps: [], freshness, lag_problem: null };
  answer({
    connections: () => [{ ...CONNECTION, name: "all-orders" }],
    list_changes: () => ({ list, order: names, changed: rows, since: 1, has_more: false }),
  });
  showDialog(<Palette />);
  await user.keyboard("orders");
  await screen.findByText("orders-eu");
  const first = screen.getAllByRole("option").slice(0, 2);
  expect(first.map((it) => it.dataset.value)).toEqual(["c/orders", "c/orders-eu"]);

  await user.keyboard("{Escape}");
  expect(screen.queryByRole("dialog")).toBeNull();
});

test("a connector remembers the Overview through a change of tab, and no longer", () => {
  navigate({ page: "overview" });
  openWorkload("c", "a");
  openWorkload("c", "a", "config");
  expect(useRoute.getState().route).toMatchObject({ from: "overview" });
  navigate({ page: "list", connection: "c" });
  openWorkload("c", "a");
  expect(useRoute.getState().route).toMatchObject({ from: undefined });
});

test.each([
  ["<input>", true],
  ['<div contenteditable="true"></div>', true],
  ['<input type="checkbox">', false],
  ["<button></button>", false],
])("with text selected elsewhere, the web view's menu on %s shows: %s", (html, shows) => {
  const page = document.body.appendChild(document.createElement("div"));
  page.innerHTML = `${html}<p>Selected</p>`;
  page.addEventListener("contextmenu", limitContextMenu);
  getSelection()?.selectAllChildren(page.lastChild ?? page);
  const click = { bubbles: true, cancelable: true, clientX: 500, clientY: 500 };
  expect(page.firstChild?.dispatchEvent(new MouseEvent("contextmenu", click))).toBe(shows);
  page.remove();
});

test("an error in drawing a view is shown, with a way on", () => {
  const Broken = () => {
    throw new Error("no such field");
  };
  const logged = vi.spyOn(console, "error").mockReturnValue();
  showPage(
    <ErrorBoundary>
      <Broken />
    </ErrorBoundary>,
  );
  logged.mockRestore();
  expect(screen.getByRole("alert").textContent).toMatch(/no such field.*Reload the window/);
});
