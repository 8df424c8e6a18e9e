import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";
import { manual } from "./scripts/manual.ts";

// `npm run dev` borrows the API of a running `nablab serve`.
const server = "http://127.0.0.1:8000";

export default defineConfig({
  base: "./", // relative addresses, so that the page works under a proxy's prefix
  plugins: [react(), manual()],
  build: {
    outDir: "../backend/nablab/server/static",
    emptyOutDir: true,
    license: { fileName: "licences.md" }, // of the libraries in the bundle
    chunkSizeWarningLimit: 2000, // Plotly and Swagger UI, which load on demand
    rolldownOptions: { input: ["index.html", "docs.html", "help/index.html"] },
  },
  server: {
    proxy: {
      "/api": { target: server, ws: true },
      "/openapi.json": server,
      "/help": server,
      "^/\\?token=": server,
    },
  },
});
