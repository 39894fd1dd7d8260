// Choosing many workloads, and what an action would do to each.
import { useEffect, useState } from "react";

import type { Action, Planned, Selection } from "../api/bindings";
import { problemOf } from "../api/failure";
import { ONCE, useBackend } from "../api/queries";
import { Name } from "../common/Name";
import { StatusBadge } from "../common/StatusBadge";
import { Table } from "../common/Table";
import { TextField } from "../connections/Field";

/** Each preview reads the cluster's list, so it waits for a pause in the typing. */
const TYPING_PAUSE = 350;

function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

/** With no names, the workloads are chosen by a pattern. `plan` is only ever for what is typed now. */
export function usePlan(connection: string, names: string[], action: Action, onlyIdle = false) {
  const [pattern, setPattern] = useState(onlyIdle ? "*" : "");
  const [idleFor, setIdleFor] = useState("24h");
  const [settled, settledIdleFor] = [useSettled(pattern), useSettled(idleFor)];
  const selection: Selection = {
    connection,
    names,
    pattern: settled.trim() || null,
    idle_for: onlyIdle ? settledIdleFor : null,
  };
  const enabled = names.length > 0 || selection.pattern !== null;
  const { data, error, isFetching } = useBackend(
    "preview_bulk",
    { selection, action },
    { ...ONCE, enabled },
  );
  const field = names.length === 0 && (
    <>
      {onlyIdle && (
        <TextField
          label="Idle for"
          hint="How long a partition has had no message, such as 30m, 24h or 7d."
          value={idleFor}
          onChange={setIdleFor}
        />
      )}
      <TextField
        label="Pattern"
        placeholder="orders-*"
        hint="It matches whole names: * stands for any text, and ? for one character."
        value={pattern}
        onChange={setPattern}
      />
    </>
  );
  const waiting = isFetching && <StatusBadge status="starting" text="Reading the states…" />;
  const plan = pattern === settled && idleFor === settledIdleFor ? data : undefined;
  const acting =
    plan?.filter(({ skipped }) => skipped === null).map(({ workload }) => workload) ?? [];
  const preview = plan ? <PlanTable plan={plan} /> : waiting;
  return { field, plan, acting, preview, refusal: error && problemOf(error) };
}

const VERBS: Partial<Record<Action, string>> = {
  pause: "Pause",
  resume: "Resume",
  stop: "Stop",
  restart: "Restart",
  "restart-failed": "Restart failed",
};

export function Remark({ text, tone }: { text: string | null; tone: string }) {
  return (
    <span className={tone} title={text ?? undefined}>
      {text}
    </span>
  );
}

function PlanTable({ plan }: { plan: Planned[] }) {
  if (plan.length === 0)
    return <p className="quiet">No running partition has been idle for that long.</p>;
  return (
    <Table
      label="Preview"
      columns={[
        ["Name", "minmax(0, 1fr)"],
        ["Action", "90px"],
        ["", "minmax(0, 2fr)"],
      ]}
      rows={plan.map(({ workload, action, skipped, warning }) => [
        <Name key="name" text={workload} />,
        <Remark
          key="action"
          text={skipped ? "Skip" : (VERBS[action] ?? action)}
          tone={skipped ? "quiet" : ""}
        />,
        <Remark
          key="why"
          text={skipped ?? warning}
          tone={skipped ? "quiet" : "warn whole-remark"}
        />,
      ])}
    />
  );
}
