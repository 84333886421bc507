import { useEffect } from "react";
import { setState, type Marks } from "../state/store.js";

/** Shows these marks on the graph for as long as the component lives. */
export function useMarks(marks: Marks | undefined): void {
  useEffect(() => {
    setState({ marks });
    return () => setState({ marks: undefined });
  }, [marks]);
}
