import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

// It runs from the top of the checkout, so that it covers the example and the tests' project too.
export default defineConfig({ ignores: ["cdk/lib", ".tools"] }, tseslint.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { project: "tsconfig.json" } },
  rules: {
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    // jsii has no functions, so a class of static methods stands for them.
    "@typescript-eslint/no-extraneous-class": "off",
    "@typescript-eslint/no-floating-promises": [
      "error",
      { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
    ],
  },
});
