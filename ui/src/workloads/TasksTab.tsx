import type { ConnectionView, PartView, WorkloadDetail } from "../api/bindings";
import { CommandButton } from "../common/Button";
import { ExpandableList, ExpandableRow } from "../common/Expandable";
import { DASH } from "../common/format";
import { StatusBadge } from "../common/StatusBadge";
import { Trace } from "../common/Trace";
import { actionCommand } from "./actions";

const COLUMNS: [string, string][] = [
  ["Task", "120px"],
  ["State", "130px"],
  ["Worker", "minmax(120px, 1fr)"],
  ["Cause", "minmax(0, 3fr)"],
  ["", "112px"],
];

interface TasksTabProps {
  connection: ConnectionView;
  detail: WorkloadDetail;
  /** The ids of the parts that are expanded. */
  open: string[];
  setOpen: (open: string[]) => void;
  /** The part whose trace was last asked for. */
  sought?: { part: string };
}

export function TasksTab({ connection, detail, open, setOpen, sought }: TasksTabProps) {
  return (
    <ExpandableList label="Tasks" columns={COLUMNS}>
      {[detail.own, ...detail.tasks].map((part) => (
        <ExpandableRow
          key={part.id}
          title={part.label}
          open={open.includes(part.id)}
          sought={sought?.part === part.id ? sought : undefined}
          toggle={() =>
            setOpen(
              open.includes(part.id) ? open.filter((id) => id !== part.id) : [...open, part.id],
            )
          }
          cells={
            <>
              <StatusBadge status={part.status} text={part.state} />
              <code className="clip">{part.worker ?? DASH}</code>
              <span className="clip">{part.headline}</span>
              <span className="right" onClick={(event) => event.stopPropagation()}>
                {part !== detail.own && connection.traits.restarts_parts && (
                  <CommandButton
                    look="plain"
                    command={actionCommand(connection, detail, "restart-part", part.id)}
                  />
                )}
              </span>
            </>
          }
        >
          <PartDetail part={part} />
        </ExpandableRow>
      ))}
      <Details detail={detail} />
    </ExpandableList>
  );
}

export function Details({ detail }: { detail: WorkloadDetail }) {
  const details = detail.facts.filter((fact) => !fact.prominent);
  if (details.length === 0) return null;
  return (
    <dl className="facts" aria-label="Details">
      {details.map(({ label, value }) => (
        <div key={label}>
          <dt className="quiet">{label}</dt>
          <dd className="code wrap">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function PartDetail({
  part: { log_place: log, diagnosis, root_cause, trace },
}: {
  part: PartView;
}) {
  if (!trace) return <p className="quiet">No trace. {log}</p>;
  return (
    <>
      <p className="wrap">
        <b>Root cause</b> {root_cause}
      </p>
      <Trace caption={log} text={trace} />
      {diagnosis && (
        <p className="wrap">
          <b>{diagnosis.summary}</b>
          <br />
          {diagnosis.next_step} {diagnosis.restart_advice}
        </p>
      )}
    </>
  );
}
