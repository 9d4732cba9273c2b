// Which source file imports which, for Rust and TypeScript.

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';

/** The files that `file` imports. Paths are absolute. */
export function importsOf(file) {
  const imported = file.endsWith('.rs') ? rustImports(file) : scriptImports(file);
  return [...new Set(imported)].filter((other) => other && other !== file);
}

function scriptImports(file) {
  return ts
    .preProcessFile(readFileSync(file, 'utf8'))
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => join(dirname(file), fileName.replace(/\.[jt]s$/, '')))
    .map((base) => [`${base}.ts`, join(base, 'index.ts')].find(existsSync));
}

const rustImports = (file) => pathsIn(file).all.map((path) => definingFile(file, path));

/** Every path that a Rust file names outside its tests, and those that the file's top level imports. */
function pathsIn(file) {
  const code = readFileSync(file, 'utf8')
    .split(/^#\[cfg\(test\)\]\nmod \w+ \{/m)[0]
    .replace(/\/\/.*|'(?:[^'\\]|\\.)'|r#"[^]*?"#|"(?:[^"\\]|\\[^])*"/g, '');
  const statement = /\buse\s+([^;<]+);/g;
  const find = (pattern) => [...code.matchAll(pattern)].flatMap(([, tree]) => expand(tree));
  const inline = code.replace(statement, '').match(/(?<![\w:])[a-z_]\w*(?:::\w+)+/g) ?? [];
  return {
    all: [...find(statement), ...inline.map((path) => path.split('::'))],
    topLevel: find(/^(?:pub\S* )?use\s+([^;<]+);/gm),
  };
}

/** `a::{b, c::d as e}` gives `[a, b]` and `[a, c, d]`. */
function expand(tree) {
  const innermost = /((?:\w+::)*)\{([^{}]*)\}/;
  let flat = tree.replace(/\s+as\s+\w+|\s/g, '');
  while (innermost.test(flat)) {
    flat = flat.replace(innermost, (_, prefix, list) => list.match(/[^,]+/g).map((item) => prefix + item));
  }
  return flat.split(',').map((path) => path.replace(/::self$/, '').split('::'));
}

const isRoot = (file) => /\/(lib|main)\.rs$/.test(file);
const folderOf = (file) => (/\/(lib|main|mod)\.rs$/.test(file) ? dirname(file) : file.slice(0, -3));
const moduleAt = (folder) =>
  [`${folder}.rs`, ...['mod', 'lib', 'main'].map((name) => join(folder, `${name}.rs`))].find(existsSync);
const parentOf = (file) => moduleAt(dirname(folderOf(file)));
const rootOf = (file) => (isRoot(file) ? file : rootOf(parentOf(file)));

/** Where in this crate `path` leads from `file`, through re-exports. Nothing if it leads to another crate. */
function definingFile(file, [name, ...rest], isInside = false) {
  if (name === undefined) return file;
  const next = { crate: rootOf, super: parentOf, self: () => file }[name]?.(file);
  const module = next ?? (/^[a-z]/.test(name) && moduleAt(join(folderOf(file), name)));
  if (module) return definingFile(module, rest, true);
  const alias = pathsIn(file).topLevel.find(
    (path) => path.length > 1 && path.at(-1) === name && path[0] !== name,
  );
  if (alias) return definingFile(file, [...alias, ...rest]);
  return isInside ? file : undefined;
}
