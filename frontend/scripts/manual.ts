/** Renders the manual's Markdown into `help/` of the build, so that a server offers it offline. */
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import highlighter from "highlight.js";
import katex from "katex";
import { Marked, type Token, type TokenizerAndRendererExtension } from "marked";
import { gfmHeadingId } from "marked-gfm-heading-id";
import type { Plugin } from "vite";

const TEMPLATE = "help/index.html";
const README = "README.md";

const located = (path: string) => new URL(`../../${path}`, import.meta.url);
const read = (path: string) => readFileSync(located(path), "utf8");
const nameOf = (page: string) =>
  page === README ? "index.html" : `${posix.basename(page, ".md").toLowerCase()}.html`;

/** GitHub's notation, $`x^2`$, so that the same files read well there. */
const formulas: TokenizerAndRendererExtension = {
  name: "formula",
  level: "inline",
  start: (text) => text.indexOf("$`"),
  tokenizer(text) {
    const found = /^\$`([^`]+)`\$/.exec(text);
    return found ? { type: "formula", raw: found[0], tex: found[1] } : undefined;
  },
  renderer: ({ tex }) => katex.renderToString(tex as string, { strict: false }),
};

/** A page's HTML, with the pages and pictures that it names, as paths from the repository's root. */
function render(page: string, pages: string[]) {
  const [linked, pictures]: [string[], string[]] = [[], []];

  function relink(token: Token): void {
    if (token.type !== "link" && token.type !== "image") return;
    const [, file, anchor] = /^([^#:]+)(#.*)?$/.exec(token.href as string) ?? [];
    if (!file) return; // within this page, or on the web
    const path = posix.join(posix.dirname(page), file);
    if (token.type === "image") {
      pictures.push(path);
      token.href = posix.basename(path);
    } else if (pages.includes(path)) {
      linked.push(path);
      token.href = nameOf(path) + (anchor ?? "");
    } else {
      token.type = "text"; // a file of the repository, which a server doesn't have
    }
  }

  const marked = new Marked(gfmHeadingId(), {
    extensions: [formulas],
    walkTokens: relink,
    renderer: {
      code({ text, lang = "" }) {
        const language = highlighter.getLanguage(lang) ? lang : "text";
        return `<pre><code>${highlighter.highlight(text, { language }).value}</code></pre>`;
      },
    },
  });
  // These scroll sideways on a narrow screen, so the keyboard has to reach them.
  const html = marked
    .parse(read(page), { async: false })
    .replace(/<(pre|table)>/g, '<$1 tabindex="0">');
  return { page, html, linked, pictures, title: /<h1.*?>(.*)<\/h1>/.exec(html)?.[1] ?? page };
}

function files(template: string): Map<string, string | Uint8Array> {
  const docs = readdirSync(located("docs")).filter((name) => name.endsWith(".md"));
  const pages = [README, "CHANGELOG.md", ...docs.map((name) => `docs/${name}`)];
  const rendered = pages.map((page) => render(page, pages));
  // The README ends with the table of contents, which gives the menu its order.
  const place = (page: string) => rendered[0]?.linked.lastIndexOf(page) ?? 0;
  const menu = rendered.slice(1).sort((one, other) => place(one.page) - place(other.page));

  const made = new Map<string, string | Uint8Array>();
  for (const { page, html, title, pictures } of rendered) {
    const links = menu.map((other) => {
      const current = other.page === page ? ' aria-current="page"' : "";
      return `<a href="${nameOf(other.page)}"${current}>${other.title}</a>`;
    });
    const parts: Record<string, string> = { title, content: html, pages: links.join("") };
    const filled = template.replace(/{{(\w+)}}/g, (_, name: string) => parts[name] ?? "");
    made.set(nameOf(page), filled);
    for (const path of pictures) made.set(posix.basename(path), readFileSync(located(path)));
  }
  return made;
}

export const manual = (): Plugin => ({
  name: "manual",
  enforce: "post", // by then, the template has the addresses of its styles
  generateBundle(_, bundle) {
    const template = bundle[TEMPLATE];
    if (template?.type !== "asset") throw new Error(`${TEMPLATE} must be an input of the build.`);
    for (const [name, source] of files(template.source as string)) {
      const fileName = `help/${name}`;
      if (fileName === TEMPLATE) template.source = source;
      else this.emitFile({ type: "asset", fileName, source });
    }
  },
});
