import { useState } from "react";

import { call } from "../api/backend";
import type { BulkItem, BulkResult, ConnectionView, Status } from "../api/bindings";
import { useBackend } from "../api/queries";
import { Button } from "../common/Button";
import { Confirm } from "../common/Confirm";
import { Callout, DataState } from "../common/DataState";
import { closeDialog, Dialog } from "../common/Dialog";
import { capitalise, count } from "../common/format";
import { Choices } from "../common/Inputs";
import { Name } from "../common/Name";
import { StatusBadge } from "../common/StatusBadge";
import { Table } from "../common/Table";
import { Field } from "../connections/Field";
import { Target } from "../repairs/Plan";
import { notifyFailure } from "../shell/toasts";
import { AtStake } from "../watching/AtStake";
import { offered } from "../workloads/actions";
import { Remark, usePlan } from "./selection";

export const BULK_ACTIONS = { pause: "Pause", resume: "Resume", stop: "Stop", restart: "Restart" };
export type BulkAction = keyof typeof BULK_ACTIONS;

interface BulkDialogProps {
  connection: ConnectionView;
  /** With none, a pattern is asked for. */
  names: string[];
  action: BulkAction;
  /** It is for the partitions that have been idle for a time, which is asked for. */
  onlyIdle?: boolean;
}

export function BulkDialog({ connection, names, action: first, onlyIdle }: BulkDialogProps) {
  const [action, setAction] = useState(first);
  const [run, setRun] = useState<string | null>(null);
  const { field, plan, acting, preview } = usePlan(connection.id, names, action, onlyIdle);
  const { noun, uses_kafka, pause_caveat } = connection.traits;
  const title = `${BULK_ACTIONS[action]} ${onlyIdle ? "the idle partitions of " : ""}${plan ? count(acting.length, noun) : `${noun}s`}`;
  if (run) return <Progress title={title} id={run} />;
  return (
    <Confirm
      title={`${title}?`}
      verb={BULK_ACTIONS[action]}
      wide
      careful={connection.environment === "production"}
      hasFields={names.length === 0}
      ready={acting.length > 0}
      staysOpen
      run={async () =>
        setRun(await call("start_bulk", { connection: connection.id, plan: plan ?? [] }))
      }
    >
      <Target connection={connection} />
      {field}
      {field && !onlyIdle && (
        <Field label="Action">
          <Choices
            label="Action"
            value={action}
            options={BULK_ACTIONS}
            disabled={(["stop", "restart"] as const).filter(
              (it) => offered(connection, [it]).length === 0,
            )}
            onChange={setAction}
          />
        </Field>
      )}
      {preview}
      {action === "pause" && pause_caveat && <Callout tone="warn">{pause_caveat}</Callout>}
      {uses_kafka && acting.length > 0 && (action === "pause" || action === "stop") && (
        <AtStake connection={connection.id} names={acting} stopping={action === "stop"} />
      )}
    </Confirm>
  );
}

const LOOKS: Record<BulkResult, Status> = {
  failed: "failed",
  running: "starting",
  waiting: "unknown",
  skipped: "stopped",
  done: "running",
};

function Progress({ title, id }: { title: string; id: string }) {
  const run = useBackend("bulk_run", { id }, { refetchInterval: 1000 });
  const having = (result: string) => run.data?.filter((item) => item.result === result) ?? [];
  const results = Object.keys(LOOKS).filter((result) => having(result).length > 0);
  const left = having("waiting").length + having("running").length;
  const cells = ({ workload, result, detail }: BulkItem) => [
    <Name key="name" text={workload} />,
    <StatusBadge key="result" status={LOOKS[result]} text={capitalise(result)} />,
    <Remark key="detail" text={detail} tone="quiet" />,
  ];
  return (
    <Dialog title={title} wide>
      <div className="dialog-body stack">
        <DataState query={run}>
          {(items) => (
            <>
              <progress aria-label="Progress" max={items.length} value={items.length - left} />
              <p role="status">
                <b>{left > 0 ? "Under way" : "Finished"}:</b>{" "}
                {results.map((result) => `${having(result).length} ${result}`).join(", ")}
              </p>
              <Table
                label="Results"
                columns={[
                  ["Name", "minmax(0, 1fr)"],
                  ["Result", "90px"],
                  ["", "minmax(0, 2fr)"],
                ]}
                rows={results.flatMap(having).map(cells)}
              />
            </>
          )}
        </DataState>
      </div>
      <div className="dialog-foot row">
        {having("waiting").length > 0 && (
          <Button onClick={() => void call("cancel_bulk", { id }).catch(notifyFailure)}>
            Cancel the rest
          </Button>
        )}
        <Button look="primary" autoFocus onClick={closeDialog}>
          {left > 0 ? "Go on in the background" : "Close"}
        </Button>
      </div>
    </Dialog>
  );
}
