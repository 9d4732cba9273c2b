// A browser never sends a link's fragment, so this posts it. That only shows the invite.
function showInvite() {
  if (!location.hash) return;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const form = make('form', { method: 'post', action: location.pathname });
  form.append(make('input', { type: 'hidden', name: 'link', value: location.hash }));
  document.body.append(form);
  document.querySelector('#paste')?.replaceChildren('Opening the invite…');
  form.submit();
}
addEventListener('hashchange', showInvite);
showInvite();
