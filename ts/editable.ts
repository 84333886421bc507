import type { OperationMethods } from "./generated/methods.js";
import type { CallOptions, ModelHandle, Recipe } from "./types.js";

/** A model as the layers under Model see it: without the methods that those layers provide. */
export interface EditableModel extends OperationMethods<EditableModel>, ModelHandle {
  copy(options?: CallOptions): Promise<EditableModel>;
  undo(): Promise<boolean>;
  recipe(): Promise<Recipe>;
}
