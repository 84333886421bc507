// The module that Emscripten makes from wasm/bindings.cpp.
declare module "#core" {
  interface HostFailure {
    code: string;
    message: string;
  }

  /** The arrays are views into the heap. */
  interface Host {
    read(source: number, offset: number, target: Uint8Array): HostFailure | undefined;
    write(bytes: Uint8Array): HostFailure | undefined;
    progress(activity: Uint8Array, done: number, total: number): void;
  }

  interface Glue {
    Core: new (host: Host) => { handle(request: Uint8Array): Uint8Array[] };
  }

  export default function createModule(options: {
    instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): object;
    locateFile(name: string): string;
    printErr(text: string): void;
  }): Promise<Glue>;
}
