export interface Tab<Id> {
  id: Id;
  title: string;
  count?: number;
  /** A class that colours the count. */
  tone?: string;
}

interface TabsProps<Id> {
  label: string;
  tabs: Tab<Id>[];
  current: Id;
  onChange: (id: Id) => void;
}

export function Tabs<Id extends string>({ label, tabs, current, onChange }: TabsProps<Id>) {
  return (
    <div className="tabs" role="tablist" aria-label={label}>
      {tabs.map(({ id, title, count, tone = "" }) => (
        <button key={id} type="button" role="tab" aria-selected={id === current} onClick={() => onChange(id)}>
          {title}
          {count ? <span className={`count ${tone}`}>{count.toLocaleString("en")}</span> : null}
        </button>
      ))}
    </div>
  );
}
