import { expect, test } from "vitest";
import { localAddress } from "./localAddress";

const SITE = "https://bayplan.example";

test("a page of this site is kept", () => {
  expect(localAddress("/nodes?q=a", SITE)).toBe(`${SITE}/nodes?q=a`);
});

test.each([
  "//other.example",
  "/\\other.example",
  `${SITE}.other.example/`,
  "javascript:1",
  "http://[",
])("%s leads home", (address) => expect(localAddress(address, SITE)).toBe(`${SITE}/`));
