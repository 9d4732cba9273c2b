// A page that Back brings out of the browser's memory may be out of date, or show a secret again.
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());

// The second click of a double click may land on the next page, on a button that nobody has read.
addEventListener('click', (event) => {
  if (event.detail > 1 && event.target.closest('form button')) event.preventDefault();
});

for (const box of document.querySelectorAll('.copyable')) {
  const [text, button] = box.children;
  const label = button.firstChild;
  button.hidden = false;
  button.onblur = () => (label.textContent = 'Copy');
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      label.textContent = 'Copied';
    } catch {
      getSelection().selectAllChildren(text);
      label.textContent = 'Selected';
    }
  };
}
