import { useLayoutEffect, useState, type ComponentType } from "react";
import { messageOf } from "../wording.js";

/** A component whose code is fetched when it is first shown, so that it cannot delay the first picture. */
export function onDemand<Props extends object>(load: () => Promise<ComponentType<Props>>): ComponentType<Props> {
  let Loaded: ComponentType<Props> | undefined;
  return function OnDemand(props: Props) {
    const [outcome, setOutcome] = useState<{ error?: string }>();
    useLayoutEffect(() => {
      if (Loaded) return;
      load().then(
        (component) => {
          Loaded = component;
          setOutcome({});
        },
        (error: unknown) => setOutcome({ error: messageOf(error) }),
      );
    }, []);
    if (Loaded) return <Loaded {...props} />;
    return outcome?.error ? <p className="section warning wrap">{outcome.error}</p> : null;
  };
}
