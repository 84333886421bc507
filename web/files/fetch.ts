export async function fetchFile(
  address: string | URL,
  { name, lastModified }: Pick<File, "name" | "lastModified">,
  signal: AbortSignal | undefined,
): Promise<File> {
  const response = await fetch(address, { signal });
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${name}.`);
  return new File([await response.blob()], name, { lastModified });
}
