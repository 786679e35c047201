import { expect, test } from "vitest";
import { briefIds, fromNow, gpus, mhz, mib, percent } from "./format";

test.each([
  [mib(1023), "1,023 MiB"],
  [mib(1024), "1 GiB"],
  [mib(16 * 1024 - 1), "15.9 GiB"],
  [mhz(1_000_000), "1 THz"],
  [gpus(0.7 + 0.1), "0.8 GPUs"],
  [percent(0.999), "99%"],
  [percent(0.001), "<1%"],
  [fromNow(new Date(0), new Date(7_200_000)), "2 hr. ago"],
  [briefIds("GPU-753a592f-edc5-a4f8-b252-7959e509efa6 is held"), "GPU-753a592f… is held"],
])("%s", (written, expected) => expect(written).toBe(expected));
