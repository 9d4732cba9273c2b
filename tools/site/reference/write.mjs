// Rewrites the generated part of the reference pages. The commands come from the debug build.

import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { env } from 'node:process';
import { ROOT } from '../manual.mjs';
import { completed, GENERATORS } from './pages.mjs';

const binary = env.TEST_BINARY ?? join(env.CARGO_TARGET_DIR ?? join(ROOT, 'target'), 'debug/tabwire');
if (!existsSync(binary)) throw new Error(`There is no ${binary}. Run \`cargo build\` first.`);

for (const [page, describe] of Object.entries(GENERATORS))
  writeFileSync(join(ROOT, page), completed(page, describe(binary)));
