// A browser never sends a link's fragment, so this posts it, and leaves it out of the history.
const form = document.querySelector('form');
form.secret.value = location.hash.slice(1);
history.replaceState(null, '', location.pathname);
form.submit();
