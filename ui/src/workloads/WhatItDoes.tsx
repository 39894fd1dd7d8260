import type { Action, Effect, WorkloadDetail } from "../api/bindings";
import { Callout } from "../common/DataState";

export function effectOf(detail: WorkloadDetail | undefined, action: Action): Effect | undefined {
  return detail?.effects.find((effect) => effect.action === action);
}

export function WhatItDoes({ effect }: { effect?: Effect }) {
  return (
    <>
      <p>{effect?.text}</p>
      {effect?.warning && (
        <Callout tone={effect.loses_data ? "bad" : "warn"}>{effect.warning}</Callout>
      )}
    </>
  );
}
