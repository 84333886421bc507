// A message or a help text names an operation or an argument as the API does: setDim, allowMixing, and a plain word
// between backticks, as in `force`. Names from a model stand between single quotes.
const NAMES = /(?<!\w)'[^'\n]*'|`(\w+)`|(?<![\w./"-])([a-z]+[A-Z]\w*)(?![\w/"-]|\.\w)/g;

/**
 * Puts another interface's words, such as a flag or a field's label, in the place of the API's names in a message.
 * A name for which `spelling` gives nothing stays as it is.
 */
export function respell(message: string, spelling: (name: string) => string | undefined): string {
  return message.replace(NAMES, (whole, marked?: string, bare?: string) => {
    const name = marked ?? bare;
    return (name && spelling(name)) ?? whole;
  });
}
