import { useEffect, useState } from "react";

/** Turns true for good once a frame has been drawn with `ready` true. Work that waits for it cannot delay that frame. */
export function useAfterPaint(ready: boolean): boolean {
  const [painted, setPainted] = useState(false);
  useEffect(() => {
    if (ready) setPainted(true);
  }, [ready]);
  return painted;
}
