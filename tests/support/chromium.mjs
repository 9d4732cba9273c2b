import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).flatMap((dir) => NAMES.map((name) => join(dir, name)));
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error('Chromium is not on PATH. Run `cargo xtask test`, or set CHROMIUM.');
  return found;
}

/** Headless Chromium. `native` turns on its own `document.modelContext`. */
export function launchChromium({ native = false } = {}) {
  return chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-gpu', '--disable-quic', ...(native ? ['--enable-blink-features=WebMCP'] : [])],
  });
}
