// A browser never sends a link's fragment, so this posts it. That only shows the invite.
function showInvite() {
  if (!location.hash) return;
  const form = document.querySelector('#paste');
  form.link.value = location.hash;
  form.hidden = true;
  form.before('Opening the invite…');
  form.submit();
}
addEventListener('hashchange', showInvite);
showInvite();
