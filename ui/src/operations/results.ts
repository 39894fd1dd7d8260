// Tells the person how the operations that they started in this window ended.
import { useEffect } from "react";
import { create } from "zustand";

import { useBackend } from "../api/queries";
import { openWorkload } from "../shell/navigation";
import { notify } from "../shell/toasts";

const useAwaited = create<{ ids: string[] }>(() => ({ ids: [] }));

export function awaitResult(id: string): void {
  useAwaited.setState(({ ids }) => ({ ids: [...ids, id] }));
}

export function useResultToasts(): void {
  const ids = useAwaited((state) => state.ids);
  const filter = { connection: null, workload: null, limit: 100 };
  const recent = useBackend("operations", { filter }, { enabled: ids.length > 0 }).data;
  useEffect(() => {
    const ended = recent?.filter(({ id, ended_at }) => ended_at && ids.includes(id)) ?? [];
    if (ended.length === 0) return;
    useAwaited.setState({
      ids: ids.filter((id) => !ended.some((operation) => operation.id === id)),
    });
    for (const { connection, workload, title, outcome, error_info, note } of ended) {
      const action = {
        label: "Show the operation",
        run: () => openWorkload(connection, workload, "operations"),
      };
      if (error_info)
        notify({
          tone: "bad",
          title: `${title} ${outcome === "unconfirmed" ? "is not confirmed" : "did not work"}: ${workload}`,
          text: error_info.message,
          action,
        });
      else notify({ tone: "good", title: `${title} complete: ${workload}`, text: note });
    }
  }, [ids, recent]);
}
