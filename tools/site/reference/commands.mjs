// Every command, from its own help.

import { execFileSync } from 'node:child_process';

/**
 * @param {string} binary
 * @param {string[]} words
 * @returns {string[]}
 */
export function describeCommands(binary, words = []) {
  const help = execFileSync(binary, [...words, '-h'], { encoding: 'utf8' });
  const [about = '', ...sections] = help.trim().split('\n\n');
  const commands = sections.find((section) => section.startsWith('Commands:')) ?? '';
  const names = [...commands.matchAll(/^ {2}(?!help )(\S+)/gm)].map(([, name = '']) => name);
  // Subcommands have headings instead, and the flags that all share are listed once.
  const own = sections
    .filter((section) => section !== commands && (words.length === 0 || !section.startsWith('Settings:')))
    .map((section) =>
      section
        .replace(/^ +-h, --help .*\n?/m, '')
        .replace(/ +$/gm, '')
        .trimEnd(),
    )
    .filter((section) => section !== 'Options:');
  return [
    `${words.length > 1 ? '###' : '##'} ${['tabwire', ...words].join(' ')}`,
    about,
    ['```text', own.join('\n\n'), '```'].join('\n'),
    ...names.flatMap((name) => describeCommands(binary, [...words, name])),
  ];
}
