// From wasm-bindgen's module, makes the two that pages load: core.wasm, and the same as JavaScript.

import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import binaryen from 'binaryen';

const PKG = 'adapter/core/pkg';
const FEATURES = '--enable-bulk-memory --enable-nontrapping-float-to-int --enable-sign-ext';
const SHRINK = '--flatten --rereloop -Oz -Oz';
/** Small functions, with the like ones side by side, are longer and compress better. */
const FOR_GZIP = '--one-caller-inline-max-function-size 20 --reorder-functions-by-name';
const STRIP = '--strip-debug --strip-producers --strip-target-features';

/** A panic ends in a trap, and nothing prints its message. These functions only build that message. */
const PANICS = /::panicking::|::fmt::|::handle_(alloc_)?error|::capacity_overflow|_failed\b|::panic_/;
/** It notes in which field a frame is damaged, which nothing reads. */
const TRACES = /prost::error::DecodeError::push/;

/** Empties the functions whose work nobody sees, so that wasm-opt can also drop the code that calls on them. */
function withoutMessages(bytes) {
  const module = binaryen.readBinary(bytes);
  for (let index = 0; index < module.getNumFunctions(); index++) {
    const func = module.getFunctionByIndex(index);
    const name = binaryen.Function.getName(func);
    if (PANICS.test(name)) binaryen.Function.setBody(func, module.unreachable());
    else if (TRACES.test(name)) binaryen.Function.setBody(func, module.nop());
  }
  if (/\(call \$\S*::fmt::/.test(module.emitText()))
    throw new Error('The core formats text outside a panic. Use `join` and `digits` of tabwire-rules.');
  binaryen.setDebugInfo(true);
  return module.emitBinary();
}

const run = (command) => execFileSync('npx', command.split(' '), { stdio: 'inherit' });

writeFileSync(`${PKG}/core.wasm`, withoutMessages(readFileSync(`${PKG}/core_bg.wasm`)));
run(`wasm-opt ${FEATURES} ${SHRINK} ${FOR_GZIP} ${STRIP} ${PKG}/core.wasm -o ${PKG}/core.wasm`);
run(`wasm2js ${FEATURES} -Oz --emscripten ${PKG}/core.wasm -o ${PKG}/core_js.js`);

// When real memory grows its old buffer is detached, and the bindings rely on that to renew their views.
const GROWTH = 'buffer = newBuffer;';
const parts = readFileSync(`${PKG}/core_js.js`, 'utf8').split(GROWTH);
if (parts.length !== 2) throw new Error('wasm2js no longer grows its memory as expected.');
const source = parts.join(`structuredClone(buffer, { transfer: [buffer] }); ${GROWTH}`);
writeFileSync(`${PKG}/core_js.js`, `${source}\nexport { instantiate };\n`);
