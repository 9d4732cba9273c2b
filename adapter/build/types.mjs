// Writes the package's type declarations.

import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';

const DIST = 'adapter/dist';

/** With every declaration that it imports. */
function publishTypes(name, done = new Set()) {
  if (done.has(name)) return;
  done.add(name);
  const path = `target/types/src/${name}.d.ts`;
  if (!existsSync(path)) throw new Error(`The public types import ${name}, which is not in adapter/src.`);
  cpSync(path, `${DIST}/${name}.d.ts`);
  for (const [, imported] of readFileSync(path, 'utf8').matchAll(/['"](\.\.?\/.*?)\.js['"]/g))
    publishTypes(join(dirname(name), imported), done);
}

rmSync('target/types', { recursive: true, force: true });
const tsc = 'tsc -p adapter --noEmit false --declaration --emitDeclarationOnly --outDir target/types';
execFileSync('npx', tsc.split(' '), { stdio: 'inherit' });
for (const { types } of Object.values(JSON.parse(readFileSync('adapter/package.json')).exports))
  if (types) publishTypes(types.slice('./dist/'.length, -'.d.ts'.length));
