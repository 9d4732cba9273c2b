// Groups a form's controls into the parameters of its tool.

export type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

export type Field =
  | { readonly kind: 'value'; readonly control: HTMLInputElement | HTMLTextAreaElement }
  | { readonly kind: 'checkbox'; readonly control: HTMLInputElement }
  | { readonly kind: 'select'; readonly control: HTMLSelectElement }
  | { readonly kind: 'group'; readonly control: HTMLInputElement; readonly inputs: HTMLInputElement[] };

const NOT_FILLED = ['submit', 'image', 'reset', 'button', 'file'];

/** A control that is named `elements` would hide the property. */
export function elementsOf(form: HTMLFormElement): Control[] {
  return [...Reflect.get(HTMLFormElement.prototype, 'elements', form)] as Control[];
}

export function fieldsOf(form: HTMLFormElement): Map<string, Field> {
  const named = new Map<string, Control[]>();
  for (const control of elementsOf(form).filter(canFill))
    named.set(control.name, [...(named.get(control.name) ?? []), control]);
  const fields = new Map<string, Field>();
  for (const [name, controls] of named) {
    const field = toField(controls);
    if (field) fields.set(name, field);
  }
  return fields;
}

/** Whether the field takes a list of its choices. */
export function takesMany({ control, kind }: Field): boolean {
  return kind === 'select' ? control.multiple : kind === 'group' && control.type === 'checkbox';
}

function canFill(control: Control): boolean {
  if (!control.name || !control.matches(':is(input, select, textarea):enabled')) return false;
  if (control.type === 'hidden') return control.hasAttribute('toolparamdescription');
  const isReadOnly = control.hasAttribute('readonly') && !/^(select|checkbox|radio)/.test(control.type);
  return !isReadOnly && !NOT_FILLED.includes(control.type);
}

/** Undefined if controls share a name, and are not a group of radio buttons or checkboxes. */
function toField(controls: Control[]): Field | undefined {
  const [first, second] = controls as [Control, ...Control[]];
  const input = first as HTMLInputElement;
  if (controls.some(({ type }) => type !== first.type)) return undefined;
  if (first.type === 'radio' || (first.type === 'checkbox' && second))
    return { kind: 'group', control: input, inputs: controls as HTMLInputElement[] };
  if (second) return undefined;
  if (first.localName === 'select') return { kind: 'select', control: first as HTMLSelectElement };
  return { kind: first.type === 'checkbox' ? 'checkbox' : 'value', control: input };
}
