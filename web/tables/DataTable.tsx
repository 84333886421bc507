import { useVirtualizer } from "@tanstack/react-virtual";
import { useMemo, useRef, useState, type ReactNode } from "react";
import { copyText } from "../files/download.js";
import { Button } from "../widgets/Button.js";
import { toMarkdown, trackOf, visibleRows, type Column, type Sorting } from "./columns.js";

const ROW_HEIGHT = 32;

interface DataTableProps<Row> {
  title: string;
  columns: Column<Row>[];
  rows: Row[];
  /** Further controls, beside the filter. */
  children?: ReactNode;
}

/** A table that filters and sorts. Only the rows in view exist, so its length does not matter. */
export function DataTable<Row>({ title, columns, rows, children }: DataTableProps<Row>) {
  const [filter, setFilter] = useState("");
  const [sorting, setSorting] = useState<Sorting>();
  const shown = useMemo(() => visibleRows(columns, rows, filter, sorting), [columns, rows, filter, sorting]);
  // A field that is being typed in stays with its row when the order changes.
  const places = useMemo(() => new Map(rows.map((row, index) => [row, index])), [rows]);
  const scroller = useRef<HTMLDivElement>(null);
  const window = useVirtualizer({
    count: shown.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
  });
  const gridTemplateColumns = useMemo(() => columns.map((column) => trackOf(column, rows)).join(" "), [columns, rows]);
  const alignment = (column: Column<Row>) => (column.number ? "right" : undefined);

  // Ascending, descending, then the file's order again.
  function sortBy(column: number) {
    if (sorting?.column !== column) setSorting({ column, order: "ascending" });
    else setSorting(sorting.order === "ascending" ? { column, order: "descending" } : undefined);
  }

  return (
    <>
      <div className="table-bar row">
        <input
          type="search"
          aria-label="Filter rows"
          placeholder="Filter rows"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
        {children}
        <Button icon="copy" onClick={() => copyText(toMarkdown(columns, shown))}>
          Copy as Markdown
        </Button>
      </div>
      <div ref={scroller} className="table" role="table" aria-label={title} aria-rowcount={shown.length + 1}>
        <div className="table-head" role="row" style={{ gridTemplateColumns }}>
          {columns.map((column, index) => {
            const order = sorting?.column === index ? sorting.order : undefined;
            return (
              <div key={column.title} role="columnheader" className={alignment(column)} aria-sort={order}>
                <button type="button" onClick={() => sortBy(index)}>
                  {column.title}
                  {order && (order === "ascending" ? " ↑" : " ↓")}
                </button>
              </div>
            );
          })}
        </div>
        <div role="rowgroup" style={{ height: window.getTotalSize() }}>
          {window.getVirtualItems().map(({ index, start }) => (
            <div
              key={places.get(shown[index] as Row)}
              role="row"
              aria-rowindex={index + 2}
              style={{ gridTemplateColumns, top: start }}
            >
              {columns.map((column) => (
                <div key={column.title} role="cell" className={alignment(column)}>
                  {(column.render ?? column.text)(shown[index] as Row)}
                </div>
              ))}
            </div>
          ))}
        </div>
        {shown.length === 0 && <p className="muted">{rows.length > 0 ? "No row matches." : "This table is empty."}</p>}
      </div>
    </>
  );
}
