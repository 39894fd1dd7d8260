import { useQuery } from "@tanstack/react-query";
import { FolderOpen } from "lucide-react";

import logo from "../../../icons/icon.svg";
import { about, openLogs } from "../api/backend";
import { Button, CommandButton, CopyButton } from "../common/Button";
import type { Command } from "../common/commands";
import { closeDialog, Dialog } from "../common/Dialog";
import { notifyFailure } from "../common/toasts";

export const openLogFolder: Command = {
  id: "open-log-folder",
  label: "Open log folder",
  icon: FolderOpen,
  run: () => void openLogs().catch(notifyFailure),
};

export function useAbout() {
  return useQuery({ queryKey: ["about"], queryFn: about }).data;
}

export function About() {
  const facts = useAbout();
  const version = facts && `${facts.version} (${facts.platform})`;
  return (
    <Dialog title="About Penstock">
      <div className="dialog-body about">
        <img src={logo} alt="" />
        <div className="stack">
          <p>
            <b>Penstock</b> {version}
          </p>
          <p>
            For the person on call for streaming connectors. It talks only to the servers that you
            add.
          </p>
          <p className="quiet wrap">
            Its data is in <code>{facts?.data_folder}</code>
          </p>
          <p className="quiet">Licensed under Apache-2.0.</p>
        </div>
      </div>
      <div className="dialog-foot row">
        <CommandButton command={openLogFolder} />
        <CopyButton label="Copy version" text={() => `Penstock ${version ?? ""}`} />
        <span className="spacer" />
        <Button autoFocus onClick={closeDialog}>
          Close
        </Button>
      </div>
    </Dialog>
  );
}
