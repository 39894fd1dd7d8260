import { Component, type ReactNode } from "react";

import type { Problem } from "../api/bindings";
import { problemOf } from "../api/failure";
import { Button } from "../common/Button";
import { ProblemScreen } from "../common/DataState";

const REMEDY = "Only the window is affected. Operations and alerts go on.";

/** Without this, an error in drawing any one view would leave the whole window blank. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { problem?: Problem }> {
  override state: { problem?: Problem } = {};

  static getDerivedStateFromError(error: unknown) {
    return { problem: { ...problemOf(error), remedy: REMEDY } };
  }

  override render() {
    const { problem } = this.state;
    if (!problem) return this.props.children;
    return (
      <ProblemScreen problem={problem}>
        <Button onClick={() => location.reload()}>Reload the window</Button>
      </ProblemScreen>
    );
  }
}
