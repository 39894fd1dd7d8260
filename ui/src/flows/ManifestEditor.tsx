import { useMutation } from "@tanstack/react-query";
import { FileCode, FileUp } from "lucide-react";
import { useState } from "react";

import { call, pick } from "../api/backend";
import type { ConnectionView, ManifestDraft } from "../api/bindings";
import { problemOf } from "../api/failure";
import { Button } from "../common/Button";
import { ProblemCallout } from "../common/DataState";
import { closeDialog, Dialog, openDialog } from "../common/Dialog";
import { whyNotWritable } from "../connections/form";
import { Target } from "../repairs/Plan";
import type { Command } from "../shell/commands";
import { notifyFailure } from "../shell/toasts";
import { ManifestReview } from "./ManifestReview";

function edit(connection: ConnectionView, draft: ManifestDraft): void {
  openDialog(<ManifestEditor connection={connection} draft={draft} />);
}

export function editManifest(connection: ConnectionView, name: string): void {
  call("open_manifest", { connection: connection.id, name }).then(
    (draft) => edit(connection, draft),
    notifyFailure,
  );
}

/** It creates the pipeline that the text names, or changes it. */
export function applyManifest(connection: ConnectionView): Command {
  return {
    label: "Apply YAML…",
    icon: FileCode,
    unavailable: whyNotWritable(connection),
    run: () =>
      edit(connection, { connection: connection.id, yaml: "", opened: null, replaces: null }),
  };
}

function ManifestEditor({
  connection,
  draft,
}: {
  connection: ConnectionView;
  draft: ManifestDraft;
}) {
  const [yaml, setYaml] = useState(draft.yaml);
  const importing = useMutation({
    mutationFn: async () => {
      const path = await pick();
      if (path) setYaml(await call("read_manifest_file", { path }));
    },
  });
  const review = () =>
    openDialog(
      <ManifestReview
        connection={connection}
        draft={{ ...draft, yaml }}
        edit={(to) => edit(connection, to)}
      />,
    );
  return (
    <Dialog title={draft.opened ? `Edit ${draft.opened}` : "Apply YAML"} tall wide>
      <div className="dialog-body stack">
        <Target connection={connection} />
        <div className="config-editor stack">
          {importing.error && <ProblemCallout problem={problemOf(importing.error)} />}
          <textarea
            className="input code"
            aria-label="YAML"
            placeholder="A Pipeline or a MonoVertex"
            spellCheck={false}
            wrap="off"
            value={yaml}
            onChange={(event) => setYaml(event.target.value)}
          />
        </div>
      </div>
      <div className="dialog-foot row">
        <Button icon={FileUp} onClick={() => importing.mutate()}>
          Import file…
        </Button>
        <span className="spacer" />
        <Button onClick={closeDialog}>Cancel</Button>
        <Button look="primary" onClick={review}>
          Review…
        </Button>
      </div>
    </Dialog>
  );
}
