/** A canvas cannot use CSS variables, so the theme's tokens are read out for it. */
export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const token = (name: string) => style.getPropertyValue(`--${name}`).trim();
  return {
    surface: token("surface"),
    plate: token("plate"),
    line: token("line"),
    track: token("track"),
    faded: token("line-strong"),
    text: token("text"),
    muted: token("muted"),
    ink: token("ink"),
    accent: token("accent"),
    good: token("good"),
    warn: token("warn"),
    bad: token("bad"),
    added: token("added"),
    removed: token("removed"),
    booked: token("booked"),
    used: token("used"),
    heat: [0, 1, 2, 3, 4].map((step) => token(`heat-${step}`)),
  };
}

export type Palette = ReturnType<typeof readPalette>;

export function heatOf({ heat, used }: Palette, fraction: number): string {
  return heat[Math.floor(Math.min(0.999, fraction) * heat.length)] ?? used;
}
