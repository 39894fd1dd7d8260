import { Undo2 } from "lucide-react";
import { useState } from "react";

import type { ConnectionView } from "../api/bindings";
import { useBackend } from "../api/queries";
import { CommandButton } from "../common/Button";
import { DataState } from "../common/DataState";
import { ExpandableList, ExpandableRow } from "../common/Expandable";
import { Time } from "../common/Time";
import { recreateCommand, rollBack } from "./commands";
import { Differences } from "./Differences";

interface HistoryProps {
  connection: ConnectionView;
  name: string;
  /** Why the config cannot be changed now. */
  unavailable?: string | null;
  isDeleted?: boolean;
}

export function ConfigHistory({ connection, name, unavailable, isDeleted }: HistoryProps) {
  const history = useBackend("config_history", { connection: connection.id, name });
  const [open, setOpen] = useState<number | null>(null);
  return (
    <DataState query={history}>
      {(versions) => (
        <ExpandableList
          label="Config history"
          columns={[
            ["Version", "160px"],
            ["Seen", "170px"],
            ["Changed by", "170px"],
            ["Keys changed", "minmax(0, 1fr)"],
          ]}
        >
          {versions.map(({ number, seen_at, written_by, values, changes }, index) => (
            <ExpandableRow
              key={number}
              title={`Version ${number}`}
              open={open === number}
              toggle={() => setOpen(open === number ? null : number)}
              cells={
                <>
                  <Time at={seen_at} />
                  <span className="clip">{written_by ?? "Seen on the cluster"}</span>
                  <code className="clip quiet">{changes.map(({ key }) => key).join(", ")}</code>
                </>
              }
            >
              <Differences changes={changes} stage="made" />
              {isDeleted && connection.traits.creates && (
                <div>
                  <CommandButton
                    command={{
                      ...recreateCommand(connection, name, values),
                      label: "Recreate from this version…",
                    }}
                  />
                </div>
              )}
              {!isDeleted && index > 0 && !connection.traits.has_flows && (
                <div>
                  <CommandButton
                    command={{
                      label: "Roll back to this version…",
                      icon: Undo2,
                      unavailable,
                      run: () => rollBack(connection, name, values),
                    }}
                  />
                </div>
              )}
            </ExpandableRow>
          ))}
        </ExpandableList>
      )}
    </DataState>
  );
}
