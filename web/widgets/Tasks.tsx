import { useStore } from "../state/store.js";
import { Button } from "./Button.js";

/** The oldest task, since the others wait for it. */
export function Tasks() {
  const task = useStore((state) => state.tasks[0]);
  if (!task) return null;
  return (
    <div className="message row">
      <div className="grow">
        <p className="clip">{task.title}</p>
        <progress aria-label={task.title} value={task.fraction} />
      </div>
      <Button onClick={task.cancel}>Cancel</Button>
    </div>
  );
}
