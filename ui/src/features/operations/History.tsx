import "./operations.css";

import { keepPreviousData } from "@tanstack/react-query";
import { CircleCheck, CircleHelp, CircleX, LoaderCircle, LogIn } from "lucide-react";
import { useState } from "react";

import type { Connection, OperationView, Origin } from "../../api/bindings";
import { useBackend } from "../../api/queries";
import { Button } from "../../common/Button";
import { DataState, Empty } from "../../common/DataState";
import { ExpandableList, ExpandableRow, useOpenRows } from "../../common/Expandable";
import { DASH, elapsed } from "../../common/format";
import { Name } from "../../common/Name";
import { openWorkload } from "../../common/navigation";
import { Badge } from "../../common/StatusBadge";
import { Time, TIME_WIDTH } from "../../common/Time";
import { useIsNarrow } from "../../common/useIsNarrow";
import { Since } from "../../common/useNow";
import { OperationDetail } from "./OperationDetail";

const PAGE = 100;
const ORIGINS: Record<Origin, string> = {
  user: "App",
  cli: "Command line",
  "auto-restart": "Auto-restart",
  outside: "Outside",
};

interface HistoryProps {
  connection?: string;
  workload?: string;
  /**
   * Given when the history covers many workloads, so that each row names its workload and
   * connection.
   */
  connections?: Connection[];
}

/** Operations and outside changes, newest first. */
export function History({ connection, workload, connections }: HistoryProps) {
  const [limit, setLimit] = useState(PAGE);
  const expansionOf = useOpenRows();
  const filter = { connection: connection ?? null, workload: workload ?? null, limit };
  const history = useBackend("operations", { filter }, { placeholderData: keepPreviousData });
  const columns: [string, string][] = [
    ["Operation", "minmax(110px, 1.7fr)"],
    ["State", "minmax(200px, 1.1fr)"],
    [connections ? "Name" : "Result", "minmax(0, 2.4fr)"],
    ["Started by", "minmax(100px, 0.7fr)"],
    ["Started", `minmax(${TIME_WIDTH}, 1.15fr)`],
  ];
  const showsLength = !useIsNarrow();
  if (showsLength) columns.push(["Took", "48px"]);
  const row = (operation: OperationView, index: number) => {
    const { id, started_at, ended_at } = operation;
    const subject = connections ? (
      <span className="row operation-subject">
        {" "}
        <button
          type="button"
          className="link"
          onClick={() => openWorkload(operation.connection, operation.workload, "operations")}
        >
          <Name text={operation.workload} />
        </button>
        <span className="quiet clip">
          {connections.find((saved) => saved.id === operation.connection)?.name}
        </span>
      </span>
    ) : (
      <span className="clip quiet">
        {operation.error_info?.message ?? operation.after_in_words}
      </span>
    );
    const cells = (
      <>
        <OperationState operation={operation} />
        {subject}
        <span className="quiet clip">{ORIGINS[operation.origin]}</span>
        <Time at={started_at} />
        {showsLength && (
          <span className="quiet clip">
            <Took operation={operation} />
          </span>
        )}
      </>
    );
    return (
      <ExpandableRow
        key={id}
        title={operation.title}
        {...expansionOf(id, index === 0 || !ended_at)}
        cells={cells}
      >
        <OperationDetail operation={operation} />
      </ExpandableRow>
    );
  };
  return (
    <DataState query={history}>
      {(operations) =>
        operations.length === 0 ? (
          <Empty title="No operations yet">
            Each action and repair appears here, with changes made outside Penstock.
          </Empty>
        ) : (
          <ExpandableList label="Operations" columns={columns}>
            {operations.map(row)}
            {operations.length >= limit && (
              <div className="bar">
                <Button onClick={() => setLimit(limit + PAGE)}>Show older</Button>
              </div>
            )}
          </ExpandableList>
        )
      }
    </DataState>
  );
}

function Took({ operation: { type, started_at, ended_at } }: { operation: OperationView }) {
  if (type === "OUTSIDE_CHANGE") return DASH;
  return ended_at ? elapsed(started_at, ended_at) : <Since at={started_at} />;
}

export function OperationState({
  operation: { type, state, ended_at, outcome },
}: {
  operation: OperationView;
}) {
  if (type === "OUTSIDE_CHANGE")
    return <Badge look={["warn", LogIn]} text="Changed outside Penstock" />;
  if (!ended_at) return <Badge look={["busy", LoaderCircle]} text={state} />;
  if (outcome === "unconfirmed") return <Badge look={["warn", CircleHelp]} text={state} />;
  return <Badge look={outcome ? ["bad", CircleX] : ["good", CircleCheck]} text={state} />;
}
