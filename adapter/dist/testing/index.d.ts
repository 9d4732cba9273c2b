import type { Page } from 'playwright-core';
import type { Role } from '../types.js';
/**
 * Gives the widget's code to `redeem`, which calls `pair_page` with it, and allows the request with a
 * trusted click. Resolves to what `redeem` does.
 */
export declare function pairThroughWidget<T>(page: Page, redeem: (code: string) => Promise<T>, role?: Role): Promise<T>;
/** Waits until the widget shows a pairing code, and opens it for that if it must. */
export declare function pairingCode(page: Page): Promise<string>;
/**
 * Waits until the first button with this accessible name is armed, then clicks it with the mouse. It opens the view
 * that has the button, and says yes if the button asks first. A button's English name works in any language.
 */
export declare function clickWidget(page: Page, name: string): Promise<void>;
/** Puts the mouse on the first button with this accessible name, and returns its centre once it is armed. */
export declare function armedButton(page: Page, name: string): Promise<{
    x: number;
    y: number;
}>;
/** The text that the widget shows, or '' when there is no widget. */
export declare function widgetText(page: Page): Promise<string>;
/** Runs `script(shadowRoot, argument)` in the page, after any pending draw. Undefined without a widget. */
export declare function inWidget<T, Argument = undefined>(page: Page, script: (root: ShadowRoot, argument: Argument) => T, argument?: Argument): Promise<Awaited<T> | undefined>;
