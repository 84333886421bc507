// The JSON Schema for recipes, derived from the registry.
import { join } from "node:path";
import { operations } from "onnxsmith";
import { recipeSchema } from "../generate/recipe_schema.mjs";
import { root, writeIfChanged } from "../lib/shell.mjs";

writeIfChanged(join(root, "dist/recipe.schema.json"), `${JSON.stringify(recipeSchema(operations), null, 2)}\n`);
