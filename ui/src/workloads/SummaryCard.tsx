import type { Traits, WorkloadDetail } from "../api/bindings";
import { capitalise, count, DASH, lag, span } from "../common/format";
import { useNow } from "../common/useNow";
import { LastMoved } from "../watching/Sparkline";
import { typeOf } from "./listing";

export function SummaryCard({ traits, detail }: { traits: Traits; detail: WorkloadDetail }) {
  const states = [...new Set(detail.tasks.map((task) => task.state))];
  const tasks = states.map(
    (state) =>
      `${detail.tasks.filter((task) => task.state === state).length} ${state.toLowerCase()}`,
  );
  const workers = new Set([detail.own, ...detail.tasks].flatMap((part) => part.worker ?? []));
  const deadline = detail.expiry?.records;
  const prominent = detail.facts.filter((fact) => fact.prominent);
  const facts = {
    Type: typeOf(detail),
    [capitalise(traits.parts_noun)]: detail.hidden_parts ? "Unknown" : tasks.join(", ") || "None",
    ...((detail.role === "sink" || traits.has_flows) && {
      [capitalise(traits.lag_noun)]: lag(detail.lag),
    }),
    ...(deadline?.is_running && { "Records can expire": <Until at={deadline.at} /> }),
    ...(detail.movement && {
      Offsets: (
        <span title={detail.last_moved ?? undefined}>
          <LastMoved movement={detail.movement} />
        </span>
      ),
    }),
    ...(prominent.length > 0 || !traits.uses_kafka
      ? Object.fromEntries(
          prominent.map(({ label, value }) => [
            label,
            <span key={label} title={value}>
              {value}
            </span>,
          ]),
        )
      : {
          "Runs on": workers.size > 1 ? count(workers.size, "worker") : ([...workers][0] ?? DASH),
        }),
  };
  return (
    <dl className="summary" aria-label="Summary">
      {Object.entries(facts).map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd className="clip">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Until({ at }: { at: string }) {
  const left = Date.parse(at) - useNow();
  return left > 0 ? `in ${span(left)}` : "at any moment";
}
