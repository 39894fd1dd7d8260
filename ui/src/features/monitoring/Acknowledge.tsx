import { BellOff } from "lucide-react";
import { useState } from "react";

import { call } from "../../api/backend";
import type { Concern } from "../../api/bindings";
import { useBackend } from "../../api/queries";
import type { Command } from "../../common/commands";
import { Confirm } from "../../common/Confirm";
import { Callout } from "../../common/DataState";
import { openDialog } from "../../common/Dialog";
import { TextField } from "../../common/Field";
import { printable, time } from "../../common/format";
import { Target } from "../../common/Target";
import { notifyFailure } from "../../common/toasts";

interface Subject {
  connection: string;
  /** It is null for the whole connection. */
  name: string | null;
  concerns: Concern[];
}

/** A workload that is not meant to be running can take a note, though it has no concern. */
export function acknowledgeCommand(subject: Subject, isResting = false): Command {
  return {
    id: "acknowledge",
    label: "Acknowledge…",
    icon: BellOff,
    key: "a",
    unavailable: subject.concerns.length > 0 || isResting ? null : "It has no concern.",
    run: () => openDialog(<AcknowledgeDialog {...subject} />),
  };
}

function AcknowledgeDialog({ connection, name, concerns }: Subject) {
  const [note, setNote] = useState("");
  const [length, setLength] = useState("4h");
  const target = useBackend("connections", {}).data?.find(({ id }) => id === connection);
  return (
    <Confirm
      title={`Acknowledge ${name === null ? "the connection" : printable(name)}`}
      verb="Acknowledge"
      hasFields
      run={() => call("acknowledge", { connection, name, length, note })}
    >
      {target && <Target connection={target} />}
      {concerns.map(({ text }) => (
        <p key={text} className="wrap">
          {text}.
        </p>
      ))}
      <TextField
        label="Note"
        placeholder="For whoever comes next"
        autoFocus
        value={note}
        onChange={setNote}
      />
      <TextField label="For" hint="Such as 30m, 4h or 2d." value={length} onChange={setLength} />
      <p className="quiet">
        Until then it stays in the lists, and is not counted. A new or graver concern still alerts.
      </p>
    </Confirm>
  );
}

export function AcknowledgedBanner({ connection, name, concerns }: Subject) {
  const acknowledged = concerns.find((concern) => concern.acknowledged)?.acknowledged;
  if (!acknowledged) return null;
  const end = () => void call("end_acknowledgement", { connection, name }).catch(notifyFailure);
  return (
    <div className="bar watch-banner">
      <Callout tone="quiet">
        <p>
          <b>Acknowledged until {time(acknowledged.until)}.</b> {acknowledged.note}{" "}
          <button type="button" className="link" onClick={end}>
            End it now
          </button>
        </p>
      </Callout>
    </div>
  );
}
