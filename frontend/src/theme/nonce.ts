/** The content security policy admits a `<style>` element only when it carries this. */
export const styleNonce =
  document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce ?? "";
