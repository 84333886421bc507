import type { Doc } from "../state/store.js";

interface Labels {
  title: string;
  /** The first is the one that is shown. Ctrl stands for ⌘ too. */
  keys?: string[];
  /** Further words that the palette finds it by. */
  keywords?: string;
  /** A double click, or a key that is held, does it again. */
  repeats?: boolean;
}

/** `run` is given the model that is on the screen. */
export type Command = Labels &
  (
    | { needsNoModel?: false; run: (doc: Doc) => unknown }
    | { needsNoModel: true; run: (doc: Doc | undefined) => unknown }
  );

export const keysText = (keys: string | undefined) =>
  navigator.userAgent.includes("Mac") ? keys?.replace("Ctrl+", "⌘") : keys;

export const hintOf = ({ title, keys }: Command) => (keys ? `${title} (${keysText(keys[0])})` : title);
