import { latest, updateDoc, type Doc } from "./store.js";

/** Something that a tool remembers for each model. It outlasts the tool's panel, and a visit to another model. */
export class DocState<T> {
  constructor(private readonly initial: T) {}

  of(doc: Doc): T {
    return doc.toolStates.has(this) ? (doc.toolStates.get(this) as T) : this.initial;
  }

  set(doc: Doc, value: T): void {
    updateDoc(doc, { toolStates: new Map(latest(doc).toolStates).set(this, value) });
  }

  update(doc: Doc, change: Partial<T>): void {
    this.set(doc, { ...this.of(latest(doc)), ...change });
  }
}
