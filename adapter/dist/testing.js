// adapter/src/testing/inside.ts
function locate(root, name) {
  const button = [...root.querySelectorAll("button, summary, input, label > span")].find(
    (it) => (it.ariaLabel ?? it.textContent) === name && it.checkVisibility()
  );
  if (!button) return null;
  button.scrollIntoView({ block: "nearest" });
  const box = button.getBoundingClientRect();
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  return { x, y, armed: button.ariaDisabled !== "true" && button.contains(root.elementFromPoint(x, y)) };
}
function shownText(root) {
  return root.querySelector(".panel")?.parentElement?.innerText ?? "";
}
function shownCode(root) {
  return root.querySelector(".pairing .code")?.textContent || null;
}
function requesterName(root, buttonText) {
  const button = [...root.querySelectorAll(".card button")].find((it) => it.textContent === buttonText);
  return button?.closest(".card")?.querySelector(".person bdi")?.textContent;
}
function isListed(root, name) {
  return [...root.querySelectorAll("li.row .person bdi")].some((it) => it.textContent === name);
}

// adapter/src/testing/index.ts
var TIMEOUT_MS = 2e4;
var POLL_MS = 20;
var connections = /* @__PURE__ */ new WeakMap();
async function pairThroughWidget(page, redeem, role = "driver") {
  const name = `Allow as ${role}`;
  const redeemed = redeem(await pairingCode(page));
  let isAnswered = false;
  const answered = () => isAnswered = true;
  redeemed.then(answered, answered);
  const isAsking = await until(
    page,
    "Nobody asked to attach",
    async () => isAnswered ? false : await inWidget(page, locate, name) && true
  );
  if (!isAsking) return redeemed;
  const person = await inWidget(page, requesterName, name);
  await clickWidget(page, name);
  const result = await redeemed;
  const listed = async () => await inWidget(page, isListed, person) ? true : null;
  await until(page, "They never appeared", listed).catch(() => false);
  return result;
}
function pairingCode(page) {
  return until(page, "No pairing code appeared", () => inWidget(page, shownCode));
}
async function clickWidget(page, name) {
  const { x, y } = await armedButton(page, name);
  await page.mouse.click(x, y);
}
function armedButton(page, name) {
  let previous;
  return until(page, `The button "${name}" never appeared, or never became armed`, async () => {
    const button = await inWidget(page, locate, name);
    if (button?.armed && button.x === previous?.x && button.y === previous.y) return button;
    if (button) await page.mouse.move(button.x, button.y);
    previous = button;
    return null;
  });
}
async function widgetText(page) {
  return await inWidget(page, shownText) ?? "";
}
async function inWidget(page, script, argument) {
  const connection = connections.get(page) ?? page.context().newCDPSession(page);
  connections.set(page, connection);
  const cdp = await connection;
  const { result: host } = await cdp.send("Runtime.evaluate", {
    expression: `new Promise((drawn) => (document.hidden ? drawn() : requestAnimationFrame(drawn)))
      .then(() => document.querySelector('tabwire-widget'))`,
    awaitPromise: true
  });
  if (!host.objectId) return void 0;
  const { node } = await cdp.send("DOM.describeNode", { objectId: host.objectId, pierce: true });
  const { object: root } = await cdp.send("DOM.resolveNode", {
    backendNodeId: node.shadowRoots?.[0]?.backendNodeId
  });
  const { result, exceptionDetails } = await cdp.send("Runtime.callFunctionOn", {
    objectId: root.objectId,
    functionDeclaration: String(script),
    arguments: [{ objectId: root.objectId }, { value: argument }],
    awaitPromise: true,
    returnByValue: true
  });
  if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
  return result.value;
}
async function until(page, problem, look) {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; ) {
    const found = await look();
    if (found !== null && found !== void 0) return found;
    await new Promise((done) => setTimeout(done, POLL_MS));
  }
  throw new Error(`${problem}. The widget shows:
${await widgetText(page)}`);
}
export {
  armedButton,
  clickWidget,
  inWidget,
  pairThroughWidget,
  pairingCode,
  widgetText
};
