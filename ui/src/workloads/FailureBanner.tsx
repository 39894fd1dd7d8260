import type { ConnectionView, PartView, WorkloadDetail } from "../api/bindings";
import { Button, CommandButton } from "../common/Button";
import { Callout } from "../common/DataState";
import { capitalise, count } from "../common/format";
import type { Command } from "../shell/commands";
import { BadRecords, type Inspect, useBadRecords } from "./BadRecords";
import { failedParts, type FailureGroup, groupFailures } from "./failures";

const MOST_GROUPS = 2;

interface FailureBannerProps {
  connection: ConnectionView;
  detail: WorkloadDetail;
  showTrace: (part: PartView) => void;
  inspect: Inspect;
  recover: Command;
}

export function FailureBanner({
  connection: { id, traits },
  detail,
  showTrace,
  inspect,
  recover,
}: FailureBannerProps) {
  const groups = groupFailures(failedParts(detail));
  const aboutRecords =
    detail.role === "sink" ? groups.find(({ diagnosis }) => diagnosis?.about_a_record) : undefined;
  const search = useBadRecords(id, detail.name, aboutRecords?.headline);
  const [bad, candidate] = [search.found[0], search.candidates[0]];
  const place = bad ?? candidate;
  // A graph, or a table of partitions, says it better.
  const note = detail.note && traits.uses_kafka && <p>{capitalise(detail.note)}.</p>;
  if (groups.length === 0)
    return (
      note && (
        <div className="bar">
          <Callout tone="warn">{note}</Callout>
        </div>
      )
    );
  return (
    <div className="bar failure">
      <Callout tone="bad">
        {groups.slice(0, MOST_GROUPS).map(({ parts, diagnosis, headline }) => (
          <section key={headline} className="stack">
            <h2 className="cause">
              {subjectOf(parts)}: {headline}
            </h2>
            {headline === aboutRecords?.headline && (
              <BadRecords search={search} inspect={inspect} />
            )}
            {diagnosis && (
              <p className="advice">
                {diagnosis.next_step} <span className="quiet">{diagnosis.restart_advice}</span>
              </p>
            )}
            <div className="row">
              {headline === aboutRecords?.headline && (
                <CommandButton
                  look="primary"
                  command={{ ...recover, label: "Recover without losing good records…" }}
                />
              )}
              {!aboutRecords && detail.role === "sink" && diagnosis?.cause === "unknown" && (
                <CommandButton command={{ ...recover, label: "Look for a bad record…" }} />
              )}
              {headline === aboutRecords?.headline && place && (
                <Button onClick={() => inspect(place)}>Inspect in Console</Button>
              )}
              {parts[0].trace && !traits.has_flows && (
                <Button onClick={() => showTrace(parts[0])}>Show trace</Button>
              )}
            </div>
          </section>
        ))}
        {groups.length > MOST_GROUPS && (
          <p className="quiet">
            The first tab has {count(groups.length - MOST_GROUPS, "other cause")}.
          </p>
        )}
        {note}
      </Callout>
    </div>
  );
}

function subjectOf(parts: FailureGroup["parts"]): string {
  const labels = parts.map(({ label }) => label);
  return labels.length > 3 ? `${parts[0].label} and ${labels.length - 1} more` : labels.join(", ");
}
