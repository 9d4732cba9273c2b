// Reloads the page once what it says is no longer true. The relay then answers 205, and until then 204.
const url = document.querySelector('[data-watch]')?.dataset.watch;
async function check() {
  if (document.hidden) return;
  const response = await fetch(url).catch(() => undefined);
  if (response?.status === 205) location.reload();
}
if (url) {
  setInterval(check, 5000);
  document.addEventListener('visibilitychange', check);
}
