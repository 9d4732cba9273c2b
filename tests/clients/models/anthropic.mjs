// Anthropic's Messages API.

export const isTurn = (path, request) => /\/messages(\?|$)/.test(path) && request.tools?.length > 0;

/** The events of an answer that uses a tool, or else says that it is done. */
export function events(use) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = use
    ? [
        { type: 'tool_use', id: use.id, name: use.name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(use.input) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ];
  const message = {
    id: `msg_${use?.id}`,
    type: 'message',
    role: 'assistant',
    model: 'scripted',
    content: [],
    usage,
  };
  return [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: use ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
}

/** What a request shows the model of the result of one use of a tool. */
export function result({ messages }, id) {
  const blocks = messages.flatMap(({ content }) => content);
  const { content } = blocks.find((block) => block.tool_use_id === id);
  const parts = typeof content === 'string' ? [{ text: content }] : content;
  return {
    text: parts.flatMap((part) => part.text ?? []).join('\n'),
    images: parts.flatMap((part) => part.source?.data ?? []),
  };
}
