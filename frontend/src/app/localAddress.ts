/** `address` if it is on this site, and otherwise the home page. A link cannot send a login away. */
export function localAddress(address: string, origin: string): string {
  const url = URL.canParse(address, origin) ? new URL(address, origin) : undefined;
  return url?.href.startsWith(`${origin}/`) ? url.href : `${origin}/`;
}
