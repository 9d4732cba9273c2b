/** The key that moves the focus to the widget. */
export const SHORTCUT = 'F8';
