// A flag that is given twice is collected or refused. Commander alone would keep only the last.
import { isDeepStrictEqual } from "node:util";
import type { Command } from "commander";

/** A list or a map that has grown still holds all that it did. */
function holds(now: unknown, earlier: unknown): boolean {
  if (typeof now !== "object" || typeof earlier !== "object" || !now || !earlier) return Object.is(now, earlier);
  return Object.entries(earlier).every(([key, item]) => isDeepStrictEqual((now as Record<string, unknown>)[key], item));
}

/** Call it before `command` parses its words. */
export function refuseDroppedValues(command: Command, words: readonly string[]): void {
  const given = new Map<string, { flag: string; value: unknown }>();
  for (const option of command.options) {
    const name = option.attributeName();
    const flag = option.long ?? option.flags;
    // Two shapes would run together into one.
    const count = words.filter((word) => word === flag || word.startsWith(`${flag}=`)).length;
    if (count > 1 && option.flags.endsWith("<dims...>")) command.error(`error: ${flag} can be given only once`);
    // It runs after commander's own listener, so it sees what became of the earlier value.
    command.on(`option:${option.name()}`, () => {
      const value: unknown = command.getOptionValue(name);
      const earlier = given.get(name);
      if (earlier && !holds(value, earlier.value)) {
        const several = option.variadic ? "names one thing twice" : "can be given only once";
        command.error(`error: ${earlier.flag === flag ? `${flag} ${several}` : `${flag} contradicts ${earlier.flag}`}`);
      }
      given.set(name, { flag, value: Array.isArray(value) ? [...value] : value });
    });
  }
}
