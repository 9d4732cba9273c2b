// Letting people in and out. Each action also keeps the remembered grants in step.

import type { ApproveOptions, Role, RoleOptions } from '../types.js';
import type { Attachment } from './attachment.js';

export function approve(
  attachment: Attachment,
  requestId: string,
  role: Role,
  options: ApproveOptions,
): boolean {
  const request = attachment.store.state.pendingRequests.find((it) => it.requestId === requestId);
  if (!attachment.act((core) => core.approve(requestId, role === 'driver', options.replace ?? '')))
    return false;
  // The role that was asked for, so that they drive in a tab whose seat is free.
  if (options.remember && request?.canRemember) attachment.remembered.add(request.user, role);
  attachment.reloadRemembered();
  return true;
}

export function setRole(attachment: Attachment, userId: string, role: Role, options: RoleOptions): boolean {
  const isSet = attachment.act((core) => core.set_role(userId, role === 'driver', options.replace ?? ''));
  if (isSet) attachment.remembered.setRole(userId, role);
  attachment.reloadRemembered();
  return isSet;
}

export function forget(attachment: Attachment, userId: string): boolean {
  const wasRemembered = attachment.remembered.forget(userId);
  attachment.reloadRemembered();
  return wasRemembered;
}

export function revoke(attachment: Attachment, userId: string, closesInvite: boolean): boolean {
  const wasIn = attachment.act((core) => core.revoke(userId, closesInvite));
  return forget(attachment, userId) || wasIn;
}
