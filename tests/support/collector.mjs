import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import protobuf from 'protobufjs';

// The few fields of OTLP's trace export that the tests read.
const Export = protobuf
  .parse(
    `syntax = "proto3";
    message Export { repeated Batch batches = 1; }
    message Batch { Resource resource = 1; repeated Scope scopes = 2; }
    message Resource { repeated Attribute attributes = 1; }
    message Attribute { string key = 1; Value value = 2; }
    message Value { string text = 1; }
    message Scope { repeated Span spans = 2; }
    message Span { bytes trace = 1; bytes id = 2; bytes parent = 4; string name = 5; }`,
  )
  .root.lookupType('Export');

const hex = (bytes) => Buffer.from(bytes).toString('hex');

/** Receives traces over OTLP/HTTP. `raw` is all the bytes that it was sent. */
export async function startCollector() {
  const collector = { spans: [], raw: '' };
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    collector.raw += body.toString('latin1');
    for (const { resource, scopes } of request.url === '/v1/traces' ? Export.decode(body).batches : []) {
      const service = resource.attributes.find(({ key }) => key === 'service.name').value.text;
      for (const { trace, id, parent, name } of scopes.flatMap(({ spans }) => spans)) {
        collector.spans.push({ service, name, trace: hex(trace), id: hex(id), parent: hex(parent) });
      }
    }
    response.end();
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(collector, { url: `http://127.0.0.1:${server.address().port}` });
}
