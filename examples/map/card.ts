import { element, setText } from '../board/dom';
import type { Atlas } from './atlas';
import { LESSONS } from './lessons';

const SMALLEST_TEXT_PERCENT = 60;

const write = (id: string, text: string): void => setText(element(`#${id}`, HTMLElement), text);

/** Makes the card's text as large as its room allows, since a class cannot scroll it. */
function fitText(card: HTMLElement): void {
  for (let percent = 100; percent >= SMALLEST_TEXT_PERCENT; percent -= 4) {
    card.style.setProperty('--text-scale', String(percent / 100));
    if (card.scrollHeight <= card.clientHeight) return;
  }
}

/** The card that tells the class about the stop or observation in view. */
export function showCard(atlas: Atlas): void {
  const card = element('article', HTMLElement);
  const lessons = element('#lesson', HTMLSelectElement);
  const steps = element('#steps', HTMLElement);
  const evidence = element('#evidence', HTMLButtonElement);

  lessons.append(...LESSONS.map(({ id, title }) => new Option(title, id)));
  lessons.addEventListener('change', () => void atlas.goToStop({ id: lessons.value, stopIndex: 0 }));
  evidence.addEventListener('click', () => {
    if (atlas.isAtObservation) atlas.step(-1);
    else if (atlas.observation) void atlas.viewFromObservation(atlas.observation.id);
  });

  function listSteps(): void {
    const { id, stops } = atlas.lesson;
    lessons.value = steps.dataset.lesson = id;
    steps.replaceChildren(
      ...stops.map(({ title }, stopIndex) => {
        const button = Object.assign(document.createElement('button'), { title, ariaLabel: title });
        button.addEventListener('click', () => void atlas.goToStop({ id, stopIndex }));
        return button;
      }),
    );
  }

  function update(): void {
    const { lesson, stop, observation, isAtObservation } = atlas;
    const { stopIndex } = atlas.position;
    if (steps.dataset.lesson !== lesson.id) listSteps();
    [...steps.children].forEach((step, index) => (step.ariaCurrent = index === stopIndex ? 'step' : null));

    const shown = isAtObservation ? observation : undefined;
    const [text = '', question = ''] = (shown?.notes ?? stop.text).split('\n');
    write('kicker', shown?.source ?? `Stop ${stopIndex + 1} of ${lesson.stops.length}`);
    write('title', (shown ?? stop).title);
    write('text', text);
    write('question', question);
    evidence.hidden = !observation;
    setText(evidence, shown ? `Back to stop ${stopIndex + 1}` : (observation?.title ?? ''));
    // Not `disabled`, which would drop the keyboard's focus at either end.
    element('#previous', HTMLElement).ariaDisabled = String(stopIndex === 0 && !shown);
    element('#next', HTMLElement).ariaDisabled = String(stopIndex === lesson.stops.length - 1);
  }
  new ResizeObserver(() => fitText(card)).observe(card);
  new MutationObserver(() => fitText(card)).observe(card, { childList: true, subtree: true });
  atlas.addEventListener('change', update);
  update();
}
