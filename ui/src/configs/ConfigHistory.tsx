import { Undo2 } from "lucide-react";
import { useState } from "react";

import type { ConnectionView } from "../api/bindings";
import { useBackend } from "../api/queries";
import { CommandButton } from "../common/Button";
import { DataState } from "../common/DataState";
import { ExpandableList, ExpandableRow } from "../common/Expandable";
import { time } from "../common/format";
import { rollBack } from "./commands";
import { Differences } from "./Differences";

interface HistoryProps {
  connection: ConnectionView;
  name: string;
  /** Why the config cannot be changed now. */
  unavailable?: string | null;
}

export function ConfigHistory({ connection, name, unavailable }: HistoryProps) {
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
            ["From", "170px"],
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
                  <span className="quiet">{time(seen_at)}</span>
                  <span className="clip">{written_by ?? "Seen on the cluster"}</span>
                  <code className="clip quiet">{changes.map(({ key }) => key).join(", ")}</code>
                </>
              }
            >
              <Differences changes={changes} />
              {index > 0 && !connection.traits.has_flows && (
                <div>
                  <CommandButton
                    command={{
                      label: "Roll back to this…",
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
