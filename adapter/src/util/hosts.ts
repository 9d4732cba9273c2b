export const isLoopback = (hostname: string): boolean =>
  /^(127(\.\d+){3}|\[::1]|(.*\.)?localhost)$/.test(hostname);
