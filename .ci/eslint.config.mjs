import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["tests/programs/*.mjs"], languageOptions: { globals: globals.node } },
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
];
