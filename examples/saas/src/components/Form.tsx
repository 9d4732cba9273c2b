import { type ReactNode, type SubmitEvent, useState, useTransition } from 'react';

interface Props {
  /** The submit button's text. */
  readonly action: string;
  readonly isDangerous?: boolean;
  readonly onSubmit: (fields: Partial<Record<string, string>>) => Promise<unknown>;
  readonly onCancel?: () => void;
  readonly children?: ReactNode;
}

/** A form that cannot be sent twice at once, and shows why it failed. */
export function Form({ action, isDangerous, onSubmit, onCancel, children }: Props): ReactNode {
  const [problem, setProblem] = useState('');
  const [isSending, startSending] = useTransition();

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (isSending) return;
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
    setProblem('');
    startSending(async () => {
      await onSubmit(fields).catch((error: unknown) => setProblem((error as Error).message));
    });
  }

  return (
    <form onSubmit={submit}>
      {children}
      {problem && <p role="alert">{problem}</p>}
      <div className="buttons">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button className={isDangerous ? 'danger' : 'primary'} aria-disabled={isSending}>
          {action}
        </button>
      </div>
    </form>
  );
}
