// The few parts of Node that these scripts use.

interface ImportMeta {
  readonly dirname: string;
}

declare module 'node:child_process' {
  export function execFileSync(file: string, words: string[], options: { encoding: 'utf8' }): string;
}

declare module 'node:fs' {
  export function cpSync(from: string, to: string, options?: { recursive: true }): void;
  export function existsSync(path: string): boolean;
  export function mkdirSync(path: string, options: { recursive: true }): void;
  export function readdirSync(path: string): string[];
  export function readFileSync(path: string, encoding: 'utf8'): string;
  export function rmSync(path: string, options: { recursive: true; force: true }): void;
  export function statSync(path: string): { isDirectory(): boolean };
  export function writeFileSync(path: string, text: string): void;
}

declare module 'node:path' {
  export function dirname(path: string): string;
  export function join(...parts: string[]): string;
  export function relative(from: string, to: string): string;
}

declare module 'node:process' {
  export const argv: string[];
  export const env: Record<string, string | undefined>;
}
