import react from "@vitejs/plugin-react";
import { compression } from "vite-plugin-compression2";
import { defineConfig } from "vitest/config";

export default defineConfig({
  base: "/static/frontend/",
  plugins: [react(), compression({ algorithms: ["gzip"] })], // The server sends the .gz beside a file.
  test: { setupFiles: ["core-js/actual/map/group-by"] }, // Browsers have it, and Node.js 20 does not.
  build: {
    outDir: "static/frontend",
    manifest: "manifest.json", // Django's view reads the entry's files from it.
    assetsInlineLimit: 0, // The content security policy allows no data: fonts.
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
    rolldownOptions: { input: "src/main.tsx" },
  },
});
