import type { ModelInfo } from "onnxsmith";
import { createContext, useContext } from "react";
import type { Doc } from "./store.js";

/** While `loading`, `data` is the last answer, so that nothing flickers. */
export interface Loaded<T> {
  data?: T;
  error?: string;
  loading: boolean;
}

export const DocContext = createContext<Doc | undefined>(undefined);

/** The model's tables and problems, without what needs its weights. Many panels share them. */
export const InfoContext = createContext<Loaded<ModelInfo>>({ loading: true });

export function useDoc(): Doc {
  const doc = useContext(DocContext);
  if (!doc) throw new Error("No model is open.");
  return doc;
}

export const useInfo = (): Loaded<ModelInfo> => useContext(InfoContext);
