/** Strokes on a 16 by 16 grid. */
const PATHS = {
  add: "M8 3v10M3 8h10",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  bypass: "M5 1.5v2C5 5 12 4 12 8s-7 3-7 4.5v2M2.5 6.5h5v3h-5z",
  check: "M3 8.5l3.5 3.5 6.5-8",
  clean: "M7 3l1.3 3.7L12 8 8.3 9.3 7 13 5.7 9.3 2 8l3.7-1.3zM12.5 1.5v3M11 3h3",
  close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  collapse: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3M2.5 8h11",
  command: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  compare: "M2 3h12v10H2zM8 1.5v13M4 8h2M10 8h2M11 7v2",
  copy: "M5.5 5.5h8v8h-8zM3 10.5h-.5v-8h8V3",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  edit: "M10.5 2.5l3 3-8 8h-3v-3z",
  expand: "M5 5l3-3 3 3M5 11l3 3 3-3M2.5 8h11",
  file: "M3.5 1.5h6l3 3v10h-9zM9 1.5V5h3.5",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  folder: "M1.5 3h5L8 5h6.5v8h-13z",
  graph: "M5.5 1.5h5v4h-5zM1.5 10.5h5v4h-5zM9.5 10.5h5v4h-5zM8 5.5V8M4 10.5V8h8v2.5",
  groups: "M2 2h12v12H2zM5.5 5.5h5M5.5 8h5M5.5 10.5h5",
  help: "M8 1.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13zM6.2 6.3C6.2 4 9.8 4 9.8 6.3 9.8 7.7 8 7.5 8 9.2M8 11.4v.1",
  less: "M4.5 9.5L8 6l3.5 3.5",
  merge: "M3 2v1.5C3 7 8 6.5 8 10v4M13 2v1.5C13 7 8 6.5 8 10M5.5 11.5L8 14l2.5-2.5",
  minus: "M3 8h10",
  more: "M4.5 6.5L8 10l3.5-3.5",
  quantize: "M2 13.5h3v-4h3v-4h3v-3h3",
  redo: "M10.5 3l3 3-3 3M13 6H6a3.5 3.5 0 000 7h2",
  run: "M4.5 2.5v11l9-5.5z",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5l3 3",
  simplify: "M2 3h12L9.5 8.5v5l-3-1.5V8.5z",
  split: "M3 5.5V2h10v3.5M3 10.5V14h10v-3.5M1.5 8h2M7 8h2M12.5 8h2",
  theme: "M13.5 9.5A6 6 0 116.5 2.5a5 5 0 007 7z",
  transformer: "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
  trash: "M2.5 4h11M6 4V2h4v2M4 4l.5 10h7L12 4",
  undo: "M5.5 3l-3 3 3 3M3 6h7a3.5 3.5 0 010 7H8",
  verify: "M8 1.5l5.5 2V8c0 3.5-3 5.5-5.5 6.5C5.5 13.5 2.5 11.5 2.5 8V3.5zM5.5 8l2 2 3-4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name, className = "" }: { name: IconName; className?: string }) {
  return (
    <svg className={`icon ${className}`} viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}
