const waiting: (() => void)[] = [];
let channel: MessageChannel | undefined;

/** Resolves after the tasks that are queued now. Unlike a timer, it is not throttled in a hidden tab. */
export function nextTask(): Promise<void> {
  if (!channel) {
    channel = new MessageChannel();
    channel.port1.onmessage = () => waiting.shift()?.();
  }
  // An empty message would pass for a framework's request to render, which a call's answer waits for.
  channel.port2.postMessage('tabwire');
  return new Promise((done) => waiting.push(done));
}
