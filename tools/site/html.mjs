/** @param {string} text */
export const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * It may scroll sideways, so the keyboard must reach it.
 * @param {string} text
 */
export const codeBlock = (text) => `<pre tabindex="0"><code>${escapeHtml(text)}</code></pre>\n`;
