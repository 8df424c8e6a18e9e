import { useEffect, useRef } from "react";

async function typeset(tex: string, element: HTMLElement): Promise<void> {
  const [katex] = await Promise.all([import("katex"), import("katex/dist/katex.min.css")]);
  // Each equation in a group of its own, so that a line breaks between two and not within one.
  const equations = tex
    .split("\\quad")
    .map((part) => `{${part}}`)
    .join("\\quad\\allowbreak");
  katex.default.render(`\\displaystyle ${equations}`, element, { throwOnError: false });
}

/** LaTeX from the schema. KaTeX is fetched when the first formula is shown. */
export function Formula({ tex }: { tex: string }) {
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => void typeset(tex, ref.current as HTMLDivElement), [tex]);
  return <div ref={ref} className="formula" />;
}
