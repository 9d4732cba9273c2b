// Sharing a tab, and the record of it.

import assert from 'node:assert/strict';
import { YES } from '../../support/client.mjs';
import { until } from '../../support/wait.mjs';
import { block } from './blocks.mjs';
import { GREETING_PAGE } from './pages.mjs';

const ROOM = `${GREETING_PAGE}
  import { attach } from '@tabwire/adapter';
  await document.modelContext.registerTool({ name: 'clear_board', description: 'Clears.', execute: () => 'Cleared' });
  window.tabwire = attach({ relay, policy: { confirmVia: 'client', consequentialTools: ['clear_board'] } });
`;

async function openRoom(reader, traits) {
  await reader.startRelay();
  const page = await reader.openModule(ROOM);
  const driver = await reader.drive(page, traits);
  const inPage = (script, result) => page.evaluate(`(async () => { ${script}\n return ${result}; })()`);
  await until('a sponsor', () => inPage('', 'tabwire.state.roster.length'));
  return { ...driver, inPage };
}

export function rooms(follow) {
  const guide = (words) => block('docs/rooms.md', words);

  follow(
    'rooms: an invite, and state',
    [guide('.invite('), guide('publishState')],
    async (reader, invite, publish) => {
      const { client, id, inPage } = await openRoom(reader);
      assert.match(await inPage(invite, 'link'), /\/i#./);
      await until('the invite to close', () => inPage('', 'tabwire.state.invites.length === 0'));
      await inPage(publish);
      await until(
        'the state',
        async () => (await client.tool('get_page_state', { page: id })).json.value?.slide === 4,
      );
    },
  );

  follow(
    'rooms: a session, its record, and matching that',
    [
      guide('startSession'),
      block('docs/rooms.md', '"format"'),
      block('docs/audit.md', 'audit match'),
      block('docs/share-a-tab.md', 'audit match'),
    ],
    async (reader, startSession, format, ...matches) => {
      const { call, inPage } = await openRoom(reader);
      assert.match(await inPage(startSession, 'link'), /\/i#./);
      assert.equal((await call('greet')).outcome, 'ok');
      await inPage('tabwire.endSession();');
      const record = await until('the record', () => inPage('', "tabwire.sessionRecord('ended')"));

      const shape = (record) => ({
        keys: [record, record.session, record.dropped].map((part) => Object.keys(part).sort()),
        values: [record.format, record.v, record.session.label],
      });
      assert.deepEqual(shape(JSON.parse(format)), shape(record));
      await until('the log', async () => {
        const log = await reader.run('tabwire audit list');
        return /outcome.*greet/.test(log) && log.includes('session_ended');
      });
      for (const match of matches) {
        await reader.save(/\S+\.json/.exec(match)[0], JSON.stringify(record));
        assert.match(await reader.run(match), /\b1\b/);
      }
    },
  );

  follow(
    'the MCP endpoint: the question',
    [block('docs/mcp.md', 'Run this tool')],
    async (reader, question) => {
      const asked = [];
      const { call } = await openRoom(reader, { onQuestion: ({ message }) => asked.push(message) && YES });
      assert.equal((await call('clear_board')).outcome, 'ok');
      assert.deepEqual(asked, [question.replaceAll('https://app.example.com', reader.site.origin)]);
    },
  );
}
