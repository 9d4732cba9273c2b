import { ScriptedModel } from './models/scripted.mjs';
import { launch } from './programs/launch.mjs';

/**
 * Starts one of `programs/` with a scripted model, for the rest of `test`. `server` is the relay: `{url, headers}`,
 * or `{command, args, env}`. The test then acts as the model.
 */
export async function startAgent(test, program, server, options = {}) {
  const model = await ScriptedModel.start(program.api);
  test.after(() => model.stop());
  const running = await launch(program.setUp(model.url, server, options));
  test.after(running.stop);
  const ended = running.ended.then(() =>
    Promise.reject(new Error(`${program.name} ended:\n${running.output}`)),
  );
  const whileRunning = (step) => Promise.race([step, ended]);
  await whileRunning(model.nextTurn());

  const agent = {
    /** All that the model is sent before it has done anything. */
    context: JSON.stringify(model.request),
    /** How many of the relay's tools it has called. */
    calls: 0,
    /** What the model can learn about one of the relay's tools. */
    describe: (tool) => whileRunning(program.describe(model, tool)),
    /** Resolves to the `text` and the `images` that reach the model. */
    call(tool, input = {}) {
      agent.calls++;
      return whileRunning(program.call(model, tool, input));
    },
  };
  return agent;
}
