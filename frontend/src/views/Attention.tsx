/** Where each head looks: as a matrix, as arcs over the text, or over the image. */
import { NativeSelect, SegmentedControl } from "@mantine/core";
import { type CSSProperties, type MouseEvent, useState } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { chance, count } from "../ui/format";
import { tabStore } from "../ui/kept";
import { Frame } from "./Frame";
import { PassageBox, usePassage, visible } from "./passage";
import { Picture } from "./Picture";
import { bytesOf, indices, type Pictures, signed } from "./pixels";
import lists from "./sequences.module.css";
import { usePhoto } from "./store";
import classes from "./transformer.module.css";
import { useView } from "./useView";

type Maps = Wire["AttentionMaps"];

const [IMAGE, MATRIX, ARCS] = ["Image", "Matrix", "Arcs"];
const ALL = -1;
/** Arcs are drawn in a few strengths, each as one path. Weaker ones are left out. */
const STRENGTHS = [0.06, 0.12, 0.25, 0.45, 0.7];

const useShown = tabStore("attention", { form: IMAGE, head: ALL });

/** A picture's numbers, row by row. */
function numbers(pictures: Pictures, index: number): number[] {
  const scale = pictures.scales?.[index] ?? 1;
  return Array.from(bytesOf(pictures, index), (byte) => scale * signed(byte));
}

/** The cell of a grid that is under the pointer. */
function cellAt({ currentTarget, clientX, clientY }: MouseEvent, rows: number, columns: number) {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  const within = (share: number, size: number) =>
    Math.min(Math.max(Math.floor(share * size), 0), size - 1);
  return [
    within((clientY - top) / height, rows),
    within((clientX - left) / width, columns),
  ] as const;
}

const nameOf = ({ layer, head }: Wire["Head"]) => `Layer ${parseInt(layer)}, head ${head}`;

const labelsOf = ({ tokens, weights, first }: Maps) =>
  tokens?.map(visible) ?? indices(weights.width).map((t) => `${first + t + 1}`);

export function Attention() {
  const [query, setQuery] = useState<number | null>(null);
  const [pointed, setPointed] = useState("");
  const body = { ...usePhoto(), ...usePassage(), query };
  const [frame, view] = useView(
    (at) => api.POST("/api/runs/{id}/views/attention", { ...at, body }),
    JSON.stringify(body),
  );
  if (frame.refusal && query !== null) setQuery(null); // the net now has fewer patches
  const wish = useShown();
  const forms = view?.patches ? [IMAGE, MATRIX] : [MATRIX, ARCS];
  const form = forms.includes(wish.form) ? wish.form : MATRIX;
  const heads = view?.heads ?? [];
  const head = wish.head < heads.length ? wish.head : ALL;
  const captions = {
    [IMAGE]: `Bright is where ${query === null ? "the patches look, on average" : "the marked patch looks"}.`,
    [MATRIX]: "Each row is a step, and its colours show which steps it looks at.",
    [ARCS]: "Arcs above the text look back, and any below it look ahead.",
  };
  const hint = head === ALL ? "Click a head to enlarge it." : form === IMAGE && "Click a patch.";
  const cut = !!view?.first && `These are the last ${count(view.weights.width)} steps.`;
  return (
    <Frame {...frame} caption={pointed || [captions[form], hint, cut].filter(Boolean).join(" ")}>
      <div className={lists.stack}>
        <PassageBox steps={view && { tokens: view.tokens, values: null }} refusal={frame.refusal} />
        <div className={classes.choices}>
          <NativeSelect
            size="xs"
            aria-label="Head"
            value={head}
            data={[
              { value: `${ALL}`, label: "All heads" },
              ...heads.map((one, i) => ({ value: `${i}`, label: nameOf(one) })),
            ]}
            onChange={(event) => useShown.setState({ head: Number(event.currentTarget.value) })}
          />
          <SegmentedControl
            key={forms.join()}
            size="xs"
            aria-label="Form of the picture"
            data={forms}
            value={form}
            onChange={(form) => useShown.setState({ form })}
          />
        </div>
        {view && head === ALL && <Overview view={view} form={form} query={query} />}
        {view && head !== ALL && (
          <div
            className={classes.stage}
            tabIndex={0}
            role="group"
            aria-label={summary(view, head)}
            onPointerLeave={() => setPointed("")}
          >
            {form === MATRIX && <Matrix view={view} head={head} onPoint={setPointed} />}
            {form === ARCS && <Arcs view={view} head={head} labelled />}
            {form === IMAGE && (
              <OverImage view={view} head={head} query={query} onPick={setQuery} />
            )}
          </div>
        )}
      </div>
    </Frame>
  );
}

function summary(view: Maps, head: number): string {
  const [labels, last] = [labelsOf(view), numbers(view.weights, head).slice(-view.weights.width)];
  const most = Math.max(...last);
  return `Attention weights. The last step looks most at ${labels[last.indexOf(most)]}: ${chance(most)}.`;
}

function Overview({ view, form, query }: { view: Maps; form: string; query: number | null }) {
  const { length } = view.heads;
  const wanted = form === ARCS ? length / 4 : Math.sqrt(length);
  const columns = Math.min(Math.ceil(wanted), 4);
  return (
    <div
      className={classes.heads}
      style={{ "--columns": columns, "--rows": Math.ceil(length / columns) } as CSSProperties}
    >
      {view.heads.map((one, head) => (
        <button
          key={head}
          type="button"
          aria-label={nameOf(one)}
          onClick={() => useShown.setState({ head })}
        >
          {form === MATRIX && <Picture of={view.weights} index={head} />}
          {form === ARCS && <Arcs view={view} head={head} />}
          {form === IMAGE && <OverImage view={view} head={head} query={query} />}
          <small>
            L{parseInt(one.layer)} · H{one.head}
          </small>
        </button>
      ))}
    </div>
  );
}

interface OfHead {
  view: Maps;
  head: number;
}

function Matrix({ view, head, onPoint }: OfHead & { onPoint: (words: string) => void }) {
  const [labels, steps] = [labelsOf(view), view.weights.width];
  const axis = labels.map((label, t) => <span key={t}>{label}</span>);
  function point(event: MouseEvent) {
    const [row, column] = cellAt(event, steps, steps);
    const named = (t: number) =>
      `step ${view.first + t + 1}${view.tokens ? ` (${labels[t]})` : ""}`;
    const weight = numbers(view.weights, head)[row * steps + column];
    onPoint(`The weight from ${named(row)} to ${named(column)} is about ${weight?.toFixed(2)}.`);
  }
  return (
    <div
      className={classes.matrix}
      data-long={labels.some((label) => label.length > 2) || undefined}
      style={{ "--steps": steps } as CSSProperties}
      aria-hidden
    >
      <div className={classes.keys}>{axis}</div>
      <div className={classes.queries}>{axis}</div>
      <div className={classes.cells} onPointerMove={point} onPointerDown={point}>
        <Picture of={view.weights} index={head} />
      </div>
    </div>
  );
}

/** Pointing at a step leaves only its own arcs. */
function Arcs({ view, head, labelled }: OfHead & { labelled?: boolean }) {
  const [only, setOnly] = useState<number | null>(null);
  const [labels, steps] = [labelsOf(view), view.weights.width];
  const [back, ahead] = [STRENGTHS.map(() => ""), STRENGTHS.map(() => "")];
  numbers(view.weights, head).forEach((weight, at) => {
    const [from, to] = [Math.floor(at / steps), at % steps];
    const level = STRENGTHS.findLastIndex((least) => weight >= least);
    if (level < 0 || (only !== null && from !== only)) return;
    const span = Math.abs(from - to);
    const arc = span
      ? `M${Math.min(from, to) + 0.5} 1a${span / 2} ${0.97 * Math.sqrt(span / steps)} 0 0 1 ${span} 0`
      : `M${from + 0.5} 1v-0.08`;
    const side = to > from ? ahead : back;
    side[level] = `${side[level]}${arc}`;
  });
  const drawn = (paths: string[], below: boolean) => (
    <svg viewBox={`0 0 ${steps} 1`} preserveAspectRatio="none" data-below={below || undefined}>
      {paths.map((path, level) => (
        <path key={level} d={path} opacity={0.2 * (level + 1)} strokeWidth={0.8 + 0.35 * level} />
      ))}
    </svg>
  );
  const widest = labelled ? Math.min(Math.max(...labels.map(({ length }) => length)), 8) : 0;
  return (
    <span
      className={classes.arcs}
      style={
        { "--steps": steps, minWidth: `${steps * (widest && widest + 0.6)}ch` } as CSSProperties
      }
      onPointerMove={labelled ? (event) => setOnly(cellAt(event, 1, steps)[1]) : undefined}
      onPointerLeave={() => setOnly(null)}
      aria-hidden
    >
      {drawn(back, false)}
      {labelled && (
        <span className={lists.tokens}>
          {labels.map((label, t) => (
            <span key={t} data-picked={t === only || undefined}>
              {label}
            </span>
          ))}
        </span>
      )}
      {ahead.some(Boolean) && drawn(ahead, true)}
    </span>
  );
}

interface OverImageProps extends OfHead {
  query: number | null;
  onPick?: (query: number | null) => void;
}

function OverImage({ view: { patches }, head, query, onPick }: OverImageProps) {
  if (!patches) return null;
  const { height, width } = patches.weights;
  const shares = Array.from(bytesOf(patches.weights, head), signed);
  const Patch = onPick ? "button" : "span";
  return (
    <span className={classes.overImage} style={{ "--columns": width } as CSSProperties}>
      <Picture of={patches.image} />
      <span>
        {indices(height * width).map((n) => (
          <Patch
            key={n}
            data-picked={n === query || undefined}
            style={{ "--share": shares[n] } as CSSProperties}
            {...(onPick && {
              type: "button",
              "aria-label": `Patch ${n + 1}`,
              "aria-pressed": n === query,
              onClick: () => onPick(n === query ? null : n),
            })}
          />
        ))}
      </span>
    </span>
  );
}
