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
