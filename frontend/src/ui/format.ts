const whole = new Intl.NumberFormat("en");
// Three digits, never rounded up: what is shown as free really is.
const threeDigits = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
  roundingMode: "trunc",
});
const brief = (value: number) => threeDigits.format(Math.round(value * 1e6) / 1e6);
const fine = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

/** Orders names as people count: gpu-2 comes before gpu-10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

export const number = (value: number) => whole.format(value);
export const decimal = (value: number) => fine.format(value);

export function count(value: number, noun: string, plural = `${noun}s`): string {
  return `${number(value)} ${value === 1 ? noun : plural}`;
}

/** Only an empty thing is 0%, and only a full one is 100%. */
export function percent(fraction: number): string {
  if (fraction > 0 && fraction < 0.01) return "<1%";
  if (fraction > 0.99 && fraction < 1) return "99%";
  return `${Math.round(fraction * 100)}%`;
}

function scaled(value: number, step: number, units: string[]): string {
  const power = Math.floor(Math.log2(Math.max(1, Math.abs(value))) / Math.log2(step) + 1e-9);
  const chosen = Math.min(power, units.length - 1);
  return `${brief(value / step ** chosen)} ${units[chosen]}`;
}

export const mib = (value: number) => scaled(value, 1024, ["MiB", "GiB", "TiB", "PiB"]);
export const mhz = (value: number) => scaled(value, 1000, ["MHz", "GHz", "THz"]);
export const mbps = (value: number) => scaled(value, 1000, ["Mbps", "Gbps", "Tbps"]);
export const gpus = (cards: number) => `${brief(cards)} ${cards === 1 ? "GPU" : "GPUs"}`;

/** "gpu-1, gpu-2 and 3 more" */
export function some(names: readonly string[], limit = 3): string {
  const shown = names.slice(0, limit).join(", ");
  return names.length > limit ? `${shown} and ${number(names.length - limit)} more` : shown;
}

/** Cuts each UUID in a text, such as a GPU's id, down to its first part. */
export const briefIds = (text: string) =>
  text.replaceAll(/\b([\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g, "$1…");

/** "set_aside" becomes "Set aside". */
export function words(identifier: string): string {
  const spaced = identifier.replaceAll(/[_.]/g, " ");
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

const SPANS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function fromNow(moment: Date, now: Date): string {
  const ahead = moment.getTime() - now.getTime();
  const span = SPANS.find(([, length]) => Math.abs(ahead) >= length);
  if (!span) return ahead > 5000 ? "in under a minute" : "just now";
  return relative.format(Math.round(ahead / span[1]), span[0]);
}
