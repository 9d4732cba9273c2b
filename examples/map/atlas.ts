import type { Clock, Layer, Observation, Viewpoint, WalkthroughPosition } from '../../adapter/src/map/types';
import { Camera } from './camera';
import { MapClock } from './clock';
import { Layers } from './layers';
import { type Lesson, LESSONS, type LessonStop } from './lessons';
import { OBSERVATIONS } from './observations';

/** What an atlas shows, as plain data. */
export interface Scene {
  readonly position: WalkthroughPosition;
  /** Set while the class looks at an observation. */
  readonly observationId?: string;
  readonly view: Viewpoint;
  readonly clock: Clock;
  readonly layers: readonly Layer[];
}

/** All that the page shows, whether the person or a tool chose it. Fires `change`. */
export class Atlas extends EventTarget {
  readonly camera: Camera;
  readonly clock = new MapClock();
  readonly layers = new Layers();
  #position: WalkthroughPosition = { id: LESSONS[0]?.id ?? '', stopIndex: 0 };
  #observationId: string | undefined;
  #isAtObservation = false;

  constructor(canvas: Element, scene?: Scene) {
    super();
    this.camera = new Camera(canvas);
    const changed = (): void => void this.dispatchEvent(new Event('change'));
    for (const part of [this.camera, this.clock, this.layers]) part.addEventListener('change', changed);
    // The bounds of the view follow the shape of the canvas.
    new ResizeObserver(changed).observe(canvas);
    if (scene) this.#restore(scene);
    else void this.goToStop(this.#position);
  }

  get scene(): Scene {
    return {
      position: this.#position,
      observationId: this.#isAtObservation ? this.#observationId : undefined,
      view: this.camera.pose,
      clock: this.clock.reading,
      layers: this.layers.all,
    };
  }

  get position(): WalkthroughPosition {
    return this.#position;
  }

  get lesson(): Lesson {
    return LESSONS.find(({ id }) => id === this.#position.id) as Lesson;
  }

  get stop(): LessonStop {
    return this.lesson.stops[this.#position.stopIndex] as LessonStop;
  }

  get observation(): Observation | undefined {
    return OBSERVATIONS.find(({ id }) => id === this.#observationId);
  }

  /** Whether the class has left the stop to look at an observation. */
  get isAtObservation(): boolean {
    return this.#isAtObservation;
  }

  async goToStop(position: WalkthroughPosition): Promise<void> {
    this.#position = position;
    const { view, time, layers, observationId } = this.stop;
    this.#observationId = observationId;
    this.#isAtObservation = false;
    this.layers.reset(layers);
    this.clock.set({ time, playing: false });
    await this.camera.glideTo(view);
  }

  /** Goes on or back by one stop, if there is one. From an observation, back is the stop that was left. */
  step(by: 1 | -1): void {
    const stopIndex = this.#position.stopIndex + (this.#isAtObservation && by < 0 ? 0 : by);
    if (this.lesson.stops[stopIndex]) void this.goToStop({ id: this.#position.id, stopIndex });
  }

  async viewFromObservation(id: string): Promise<void> {
    this.#observationId = id;
    this.#isAtObservation = true;
    const { time, viewpoint } = this.observation as Observation;
    this.clock.set({ time, playing: false });
    await this.camera.glideTo(viewpoint);
  }

  #restore({ position, observationId, view, clock, layers }: Scene): void {
    void this.goToStop(position);
    if (observationId) void this.viewFromObservation(observationId);
    for (const { id, visible, opacity } of layers) this.layers.set(id, { visible, opacity });
    this.clock.set(clock);
    void this.camera.glideTo(view);
  }
}
