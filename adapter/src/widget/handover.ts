import type { RoleOptions, RosterEntry } from '../types';
import type { Context } from './context';
import { choice, field } from './controls';
import { type Content, h } from './dom';
import { drivers } from './room';
import { markedName } from './text';

/** Says that every driver's seat is taken, and keeps the operator's choice of who makes way. */
export class Handover {
  readonly #ui: Context;
  #chosenId?: string;

  constructor(ui: Context) {
    this.#ui = ui;
  }

  get options(): RoleOptions {
    return { replace: this.#driver?.userId };
  }

  /** What happens to that driver, as a sentence. */
  get effect(): string {
    return this.#driver ? this.#ui.t('makesWay', { name: markedName(this.#ui, this.#driver) }) : '';
  }

  view(): Content {
    const ui = this.#ui;
    const all = drivers(ui.state);
    if (!this.#driver) return null;
    if (all.length === 1) return h('p.muted', {}, ui.t('seatTaken', { name: markedName(ui, this.#driver) }));
    const names = all.map((driver) => [driver.userId, markedName(ui, driver)] as const);
    return field(
      ui,
      'seatsTaken',
      choice(this.#driver.userId, names, (id) => (this.#chosenId = id)),
    );
  }

  get #driver(): RosterEntry | undefined {
    const all = drivers(this.#ui.state);
    return all.find(({ userId }) => userId === this.#chosenId) ?? all.at(-1);
  }
}
