// The texts that load with their views, together, for checking the keys of `ui.strings`.

import { DETAILS_ENGLISH } from './en-details';
import { PANEL_ENGLISH } from './en-panel';

export const LATER_ENGLISH = { ...DETAILS_ENGLISH, ...PANEL_ENGLISH };
