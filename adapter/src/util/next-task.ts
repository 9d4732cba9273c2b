const waiting: (() => void)[] = [];
let post: ((message: null) => void) | undefined;

/** Resolves after the tasks that are queued now. Unlike a timer, it is not throttled in a hidden tab. */
export function nextTask(): Promise<void> {
  if (!post) {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => waiting.shift()?.();
    post = port2.postMessage.bind(port2);
  }
  post(null);
  return new Promise((done) => waiting.push(done));
}
