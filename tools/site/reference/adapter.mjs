// The adapter's exports, from the declarations that its package ships.

import { join } from 'node:path';
import ts from 'typescript';
import { read, ROOT } from '../manual.mjs';

export function describeAdapter() {
  /** @type {{name: string, exports: Record<string, {types?: string}>}} */
  const { name, exports } = JSON.parse(read('adapter/package.json'));
  const entries = Object.entries(exports).flatMap(([path, { types }]) =>
    types ? { entry: join(name, path), file: join(ROOT, 'adapter', types) } : [],
  );
  const program = ts.createProgram(
    entries.map(({ file }) => file),
    { noLib: true, types: [], moduleResolution: ts.ModuleResolutionKind.Bundler },
  );
  const checker = program.getTypeChecker();
  /** @type {Set<ts.Symbol>} */
  const described = new Set();

  return entries.flatMap(({ entry, file }) => {
    const source = program.getSourceFile(file);
    const module = source && checker.getSymbolAtLocation(source);
    if (!module) throw new Error(`${file} is no module. Run \`cargo xtask adapter\`.`);
    const symbols = checker
      .getExportsOfModule(module)
      .map((symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol))
      .filter((symbol) => !described.has(symbol))
      .sort(valuesFirst);
    for (const symbol of symbols) described.add(symbol);
    return symbols.length > 0 ? [`## \`${entry}\``, ...symbols.flatMap(describe)] : [];
  });
}

/** @type {(one: ts.Symbol, other: ts.Symbol) => number} */
const valuesFirst = (one, other) =>
  Number(!one.valueDeclaration) - Number(!other.valueDeclaration) || one.name.localeCompare(other.name, 'en');

/** @param {ts.Symbol} symbol */
function describe({ name, declarations = [] }) {
  const texts = declarations
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .map((node) =>
      node
        .getFullText()
        .trim()
        .replace(/^export (declare )?/m, ''),
    );
  return [`### ${name}`, ['```ts', ...texts, '```'].join('\n')];
}
