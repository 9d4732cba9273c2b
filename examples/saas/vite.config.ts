import { join } from 'node:path';
import { defineConfig } from 'vite';

export default defineConfig({
  // An app that has installed the package needs no alias.
  resolve: { alias: { '@tabwire/adapter': join(import.meta.dirname, '../../adapter/dist/index.js') } },
});
