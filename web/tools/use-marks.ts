import { useLayoutEffect } from "react";
import { setState, type Marks } from "../state/store.js";

/** Shows these marks on the graph for as long as the component lives. */
export function useMarks(marks: Marks | undefined): void {
  useLayoutEffect(() => {
    setState({ marks });
    return () => setState({ marks: undefined });
  }, [marks]);
}
