import type { ConnectionView, Problem } from "../api/bindings";
import { ProblemCallout } from "../common/DataState";
import { capitalise } from "../common/format";

/** Workers go on reporting RUNNING while their broker is down, so this sits above those states. */
export function BrokerWarning({
  connection,
  problem,
}: {
  connection: ConnectionView;
  problem: Problem;
}) {
  const message = `${problem.message} ${capitalise(connection.traits.lag_noun)} is unknown.`;
  return (
    <div className="bar">
      <ProblemCallout tone="warn" problem={{ ...problem, message, detail: null }} />
    </div>
  );
}
