import { OnnxsmithError } from "../../errors.js";

/** The errors that mean "could not verify". Any other is the caller's mistake or a failure of the machine. */
export function isObstacle(error: unknown): error is OnnxsmithError {
  return (
    error instanceof OnnxsmithError && ["RUNTIME", "LIMIT", "MISSING_DATA", "UNSUPPORTED", "CYCLE"].includes(error.code)
  );
}
