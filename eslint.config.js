import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

export default defineConfig({ ignores: ['**/target/', '.build/'] }, js.configs.recommended, typescript.configs.strict, {
  files: ['**/*.cjs'],
  languageOptions: { sourceType: 'commonjs', globals: { process: 'readonly', URL: 'readonly' } },
  rules: { '@typescript-eslint/no-require-imports': 'off' },
});
