import type {
  CallOptions,
  ConstantStatistics,
  Model,
  ModelInfo,
  OperatorList,
  OperatorSchema,
  ViewQueries,
} from "onnxsmith";
import { useLayoutEffect, useMemo, useRef, useState } from "react";
import { messageOf } from "../wording.js";
import { useDoc, type Loaded } from "./context.js";
import { track } from "./tasks.js";

interface Queries extends ViewQueries {
  constantStatistics: ConstantStatistics;
  getOperator: OperatorSchema;
  listOperators: OperatorList;
}

export type Loader<T> = (model: Model, options: CallOptions) => Promise<T>;

export function ask<Name extends keyof Queries>(model: Model, name: Name, args: object, options: CallOptions) {
  return model.query(name, args, options) as Promise<Queries[Name]>;
}

/** The model's tables and problems, without what needs its weights. */
export const loadInfo: Loader<ModelInfo> = (model, options) => model.info({ statistics: false, costs: false }, options);

/** Asks the open model, and again after each edit. `load` must keep its identity between renders. */
export function useLoaded<T>(title: string, load: Loader<T> | undefined): Loaded<T> {
  const doc = useDoc();
  const { model, revision } = doc;
  const owner = useRef(doc);
  owner.current = doc;
  const [settled, setSettled] = useState<{ load: Loader<T>; revision: number; data?: T; error?: string }>();
  // A plain effect would wait for the next frame.
  useLayoutEffect(() => {
    if (!load) return;
    let wanted = true;
    track(owner.current, title, (options) => load(model, options)).then(
      (data) => wanted && setSettled({ load, revision, data }),
      (error: unknown) => wanted && setSettled({ load, revision, error: messageOf(error) }),
    );
    return () => {
      wanted = false;
    };
  }, [title, load, model, revision]);
  const loading = load !== undefined && (settled?.load !== load || settled.revision !== revision);
  const [data, error] = [settled?.data, settled?.error];
  return useMemo(() => ({ data, error, loading }), [data, error, loading]);
}

/** Asks nothing while `args` is undefined. */
export function useQuery<Name extends keyof Queries>(name: Name, args: object | undefined): Loaded<Queries[Name]> {
  const text = args && JSON.stringify(args);
  const load = useMemo<Loader<Queries[Name]> | undefined>(
    () => (text ? (model, options) => ask(model, name, JSON.parse(text) as object, options) : undefined),
    [name, text],
  );
  return useLoaded("Reading the model", load);
}
