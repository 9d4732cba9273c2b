// A model that does what the test says, and shows the test what it was sent.

import { EventEmitter, on, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export class ScriptedModel {
  /** The request that waits for the model's answer. */
  request;
  #api;
  #server;
  #response;
  #turns;
  #uses = 0;

  /** `api` is one of the other modules in this folder. */
  static async start(api) {
    const [model, arrivals] = [new ScriptedModel(), new EventEmitter()];
    model.#api = api;
    model.#turns = on(arrivals, 'turn');
    model.#server = createServer(async (incoming, response) => {
      const request = JSON.parse((await text(incoming)) || '{}');
      if (api.isTurn(incoming.url, request)) arrivals.emit('turn', request, response);
      // An agent also asks for such things as a title for the conversation.
      else if (request.stream) stream(response, api.events());
      else response.writeHead(404).end();
    });
    await once(model.#server.listen(0, '127.0.0.1'), 'listening');
    model.url = `http://127.0.0.1:${model.#server.address().port}`;
    return model;
  }

  async nextTurn() {
    [this.request, this.#response] = (await this.#turns.next()).value;
  }

  /** Uses one of the agent's tools. Resolves to the `text` and the `images` of its result. */
  async use(name, input) {
    const id = `call_${++this.#uses}`;
    stream(this.#response, this.#api.events({ id, name, input }));
    await this.nextTurn();
    return this.#api.result(this.request, id);
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}

function stream(response, events) {
  const lines = (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map(lines).join(''));
}
