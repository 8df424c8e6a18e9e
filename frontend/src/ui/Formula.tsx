import { lazy, Suspense } from "react";

const Typeset = lazy(async () => {
  const [{ default: katex }] = await Promise.all([
    import("katex"),
    import("katex/dist/katex.min.css"),
  ]);
  return {
    default: ({ tex }: { tex: string }) => (
      <span
        ref={(element) => {
          if (element) katex.render(`\\displaystyle ${tex}`, element, { throwOnError: false });
        }}
      />
    ),
  };
});

/** LaTeX from the schema. KaTeX is fetched when the first formula is shown. */
export function Formula({ tex }: { tex: string }) {
  return (
    <div className="formula">
      <Suspense>
        <Typeset tex={tex} />
      </Suspense>
    </div>
  );
}
