// Asks a demo's visitor for a relay. It reads no query and no storage, so a link cannot choose for them.

import css from './chooser.css';
import html from './chooser.html';

export async function chooseRelay(): Promise<string> {
  const host = document.createElement('relay-chooser');
  const root = host.attachShadow({ mode: 'open' });
  root.innerHTML = html;
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  root.adoptedStyleSheets = [sheet];

  const part = <Name extends keyof HTMLElementTagNameMap>(name: Name): HTMLElementTagNameMap[Name] => {
    const found = root.querySelector(name);
    if (!found) throw new Error(`chooser.html lacks ${name}`);
    return found;
  };
  part('span').textContent = location.origin;
  document.body.append(host);

  // Enter in the field is a trusted click too.
  await new Promise<void>((chosen) =>
    part('button').addEventListener('click', (event) => {
      event.preventDefault();
      if (event.isTrusted && part('form').reportValidity()) chosen();
    }),
  );
  host.remove();
  return part('input').value;
}
