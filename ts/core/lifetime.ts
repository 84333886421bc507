/** Something that ends once, such as one state of a model. What depends on it is freed then. */
export class Lifetime {
  #listeners: Set<() => void> | undefined = new Set();

  get ended(): boolean {
    return this.#listeners === undefined;
  }

  /** Calls it at once if the end has come. */
  onEnd(listener: () => void): void {
    if (this.#listeners) this.#listeners.add(listener);
    else listener();
  }

  /** One that ends with this one at the latest. */
  part(): Lifetime {
    const part = new Lifetime();
    const end = (): void => part.end();
    this.onEnd(end);
    part.onEnd(() => this.#listeners?.delete(end));
    return part;
  }

  end(): void {
    const listeners = this.#listeners ?? [];
    this.#listeners = undefined;
    for (const listener of listeners) listener();
  }
}
