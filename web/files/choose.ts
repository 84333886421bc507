// Files from a drop or a dialog. One from a folder is renamed to its path, which is how models name their data.

const atPath = (file: File, path: string): File =>
  path === "" || path === file.name ? file : new File([file], path, { lastModified: file.lastModified });

/** Resolves to none if the user gives up. */
export function chooseFiles(settings: Partial<Pick<HTMLInputElement, "accept" | "multiple" | "webkitdirectory">>) {
  const input = Object.assign(document.createElement("input"), { type: "file", ...settings });
  return new Promise<File[]>((resolve) => {
    input.onchange = () => resolve([...(input.files ?? [])].map((file) => atPath(file, file.webkitRelativePath)));
    input.oncancel = () => resolve([]);
    input.click();
  });
}

async function filesUnder(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [atPath(file, entry.fullPath.slice(1))];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  // A folder is listed in batches, and an empty one ends it.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return (await Promise.all(children.map(filesUnder))).flat();
    children.push(...batch.filter(({ name }) => !name.startsWith(".")));
  }
}

/** Call it while the drop is being handled: its items are gone afterwards. */
export async function droppedFiles({ items }: DataTransfer): Promise<File[]> {
  const found = [...items].map(async (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return filesUnder(entry);
    return file ? [file] : [];
  });
  return (await Promise.all(found)).flat();
}

/** The dropped file, if it is a single .npy. */
export function droppedArray({ files }: DataTransfer): File | undefined {
  return files.length === 1 && /\.npy$/i.test(files[0]?.name ?? "") ? files[0] : undefined;
}

/** The model under its own name, and the files in and below its folder under their paths from there. */
export function besideModel(model: File, files: File[]): { file: File; dataFiles: File[] } {
  const folder = model.name.slice(0, model.name.lastIndexOf("/") + 1);
  const fromFolder = (file: File) => atPath(file, file.name.slice(folder.length));
  const dataFiles = files.filter((file) => file !== model && file.name.startsWith(folder)).map(fromFolder);
  return { file: fromFolder(model), dataFiles };
}
