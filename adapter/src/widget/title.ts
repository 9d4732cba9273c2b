// Gets attention in a background tab by putting a count before the page's title.

/** It has no width. It ends a product's name, which could otherwise not be told from the title. */
const END_OF_NAME = '\u2060';
// The browser trims a title, so the last space is missing when the page has none of its own.
const PREFIX = /^\(\d+\) (Tabwire:|.*?\u2060)( |$)/;

/** The page's own title, without the count. */
export function pageTitle(): string {
  return document.title.replace(PREFIX, '');
}

/** Returns a function that shows a count in the title, or removes it when given 0. */
export function titleCounter(name: string): (count: number) => void {
  const lead = name === 'Tabwire' ? 'Tabwire:' : `${name}:${END_OF_NAME}`;
  let shown = 0;
  let timer: number | undefined;
  // The page may retitle itself meanwhile. The delay keeps a page that guards its title from looping with us.
  const observer = new MutationObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(write, 100);
  });

  function write(): void {
    clearTimeout(timer);
    observer.disconnect();
    const title = (shown ? `(${shown}) ${lead} ` : '') + pageTitle();
    if (title.trim() !== document.title) document.title = title;
    if (shown) observer.observe(document.head, { subtree: true, childList: true, characterData: true });
  }

  return (count) => {
    if (count === shown) return;
    shown = count;
    write();
  };
}
