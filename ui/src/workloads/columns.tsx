import { ArrowDown, ArrowUp, Wrench } from "lucide-react";

import type { Traits, WorkloadRow } from "../api/bindings";
import { capitalise, lag } from "../common/format";
import type { Column } from "../common/Grid";
import { Name } from "../common/Name";
import { StatusBadge } from "../common/StatusBadge";
import { Concerns } from "../watching/Concerns";
import { LastMoved, Sparkline } from "../watching/Sparkline";
import { type Listing, sortedBy, type SortKey, typeOf } from "./listing";

/** In a narrow window, what needs attention gets the room. */
export function listColumns(
  traits: Traits,
  isNarrow: boolean,
  listing: Listing,
  setListing: (listing: Listing) => void,
  open: (row: WorkloadRow) => void,
): Column<WorkloadRow>[] {
  const Arrow = listing.descending ? ArrowDown : ArrowUp;
  const sortable = (
    key: SortKey,
    label: string,
  ): Pick<Column<WorkloadRow>, "header" | "sorted"> => ({
    sorted: listing.sort !== key ? undefined : listing.descending ? "descending" : "ascending",
    header: (
      <button type="button" onClick={() => setListing(sortedBy(listing, key))}>
        {label}
        {listing.sort === key && <Arrow aria-hidden />}
      </button>
    ),
  });
  const type: Column<WorkloadRow> = {
    ...sortable("type", "Type"),
    width: "minmax(110px, 1.1fr)",
    cell: (row) => <span className="quiet">{typeOf(row)}</span>,
  };
  const behind: Column<WorkloadRow> = {
    ...sortable("lag", capitalise(traits.lag_noun)),
    width: "88px",
    right: true,
    cell: (row) => <span className={row.lag ? "" : "quiet"}>{lag(row.lag)}</span>,
  };
  const lately: Column<WorkloadRow> = {
    header: "15 min",
    width: "minmax(80px, 134px)",
    cell: ({ trend, movement }) =>
      trend ? <Sparkline trend={trend} /> : movement && <LastMoved movement={movement} />,
  };
  const ifWide = (column: Column<WorkloadRow>) => (isNarrow ? [] : [column]);
  return [
    {
      ...sortable("name", "Name"),
      width: "minmax(190px, 1.4fr)",
      cell: (row) => (
        <span className="name" onClick={() => open(row)}>
          <Name text={row.name} />
        </span>
      ),
    },
    {
      ...sortable("status", "Status"),
      width: "104px",
      cell: (row) => <StatusBadge status={row.status} />,
    },
    ...ifWide(type),
    {
      ...sortable("tasks", capitalise(traits.parts_noun)),
      width: traits.has_streams ? "22ch" : `${Math.max(traits.parts_noun.length + 2, 7)}ch`,
      right: true,
      cell: ({ hidden_parts, parts_up, parts_paused, parts }) =>
        hidden_parts ? (
          <span className="quiet" title={`Unknown: ${hidden_parts}`}>
            ?
          </span>
        ) : traits.has_streams && parts_paused > 0 && parts_paused < parts ? (
          `${parts_up - parts_paused} running, ${parts_paused} paused`
        ) : (
          `${parts_up}/${parts}`
        ),
    },
    ...(traits.has_streams ? [] : [behind, ...ifWide(lately)]),
    {
      header: "Needs attention",
      width: "minmax(120px, 2.6fr)",
      cell: (row) => <Attention row={row} />,
    },
  ];
}

function Attention({ row: { attention, concerns, status, maintenance } }: { row: WorkloadRow }) {
  const isProgress = attention !== null && attention !== concerns[0]?.text;
  return (
    <span className="row">
      {maintenance && <Wrench className="quiet" aria-label={`In maintenance: ${maintenance}`} />}
      {isProgress ? (
        <span className="clip" title={attention}>
          {attention}
        </span>
      ) : (
        <Concerns concerns={concerns} status={status} />
      )}
    </span>
  );
}
