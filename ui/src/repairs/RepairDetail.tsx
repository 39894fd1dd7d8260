// What a repair's entry in the history offers: Cancel, Undo, its file, and the records to pick from.
import "./repairs.css";

import { Undo2 } from "lucide-react";

import { call } from "../api/backend";
import type { ConnectionView, OperationView, RecordId } from "../api/bindings";
import { useBackend } from "../api/queries";
import { Button, CopyButton } from "../common/Button";
import { openDialog } from "../common/Dialog";
import { partitionName } from "../common/format";
import { columnWidths } from "../common/Grid";
import { preview } from "../console/payload";
import { openWorkload } from "../shell/navigation";
import { notifyFailure } from "../shell/toasts";
import { OffsetsPreview } from "./OffsetsPreview";
import { RecoverDialog } from "./RecoverDialog";

/** Each takes a read of its own. */
const MOST_PEEKS = 24;

export function CancelButton({ operation }: { operation: OperationView }) {
  const cancel = () => void call("cancel_operation", { id: operation.id }).catch(notifyFailure);
  const label = operation.can_withdraw ? "Withdraw the request" : "Cancel and put back";
  return operation.can_cancel && <Button onClick={cancel}>{label}</Button>;
}

export function RepairDetail({ operation }: { operation: OperationView }) {
  const { id, workload: name, recovery, can_cancel, can_undo } = operation;
  const connection = useBackend("connections", {}).data?.find(
    (saved) => saved.id === operation.connection,
  );
  const file = recovery?.saved_to;
  if (!connection) return null;
  const undo = () =>
    openDialog(
      <OffsetsPreview connection={connection} name={name} edit={{ edit: "undo", operation: id }} />,
    );
  return (
    <>
      {recovery && recovery.candidates.length > 0 && (
        <Candidates connection={connection} name={name} records={recovery.candidates} />
      )}
      {(can_cancel || can_undo || file) && (
        <div className="row">
          <CancelButton operation={operation} />
          {can_undo && (
            <Button icon={Undo2} onClick={undo}>
              Undo…
            </Button>
          )}
          {file && <CopyButton label="Copy the file’s path" text={() => file} />}
        </div>
      )}
    </>
  );
}

function Candidates({
  connection,
  name,
  records,
}: {
  connection: ConnectionView;
  name: string;
  records: RecordId[];
}) {
  return (
    <section
      className="preview"
      aria-label="Candidates"
      style={columnWidths(["minmax(120px, auto)", "minmax(0, 1fr)", "auto"])}
    >
      {records.map((id, index) => (
        <div key={partitionName(id)} className="line">
          <button
            type="button"
            className="link code"
            onClick={() => openWorkload(connection.id, name, "operations", id)}
          >
            {partitionName(id)} at {id.offset}
          </button>
          <code className="clip">
            {index < MOST_PEEKS && <Peek connection={connection.id} id={id} />}
          </code>
          <Button
            look="plain"
            className="accent"
            onClick={() =>
              openDialog(<RecoverDialog connection={connection} name={name} picked={id} />)
            }
          >
            Set this one aside…
          </Button>
        </div>
      ))}
    </section>
  );
}

function Peek({
  connection,
  id: { topic, partition, offset },
}: {
  connection: string;
  id: RecordId;
}) {
  const query = {
    connection,
    topic,
    partition,
    from: offset,
    contains: "",
    ignore_case: false,
    filter: "",
  };
  const record = useBackend("read_topic", {
    request: { query, spans: null, follow: false, limit: 1 },
  }).data?.records[0];
  return record?.offset === offset && preview(record.value);
}
