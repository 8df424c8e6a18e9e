import { useWindowEvent } from "@mantine/hooks";
import { type CSSProperties, useEffect, useState } from "react";
import type { Wire } from "../api/types";
import { allows, choices, fieldAt } from "../settings/schema";
import { classColour, css, NEGATIVE, POSITIVE } from "../theme/colours";
import { moveByArrows } from "../ui/arrows";
import { brief, count, words } from "../ui/format";
import classes from "./LayerPictures.module.css";
import { Picture } from "./Picture";
import { bytesOf, indices, type Pictures, signed } from "./pixels";
import { ClassKey } from "./Plot";
import { usePicked } from "./store";
import { useOutline, useShownSpec, useTask } from "./subject";
import { type Spot, spotOf, Tip } from "./Tip";

interface Props {
  diagram: Wire["Diagram"];
  /** The column's layers, by number; the input is 0. Weights enter the first, and the last shows. */
  first: number;
  last: number;
}

const unpick = () => usePicked.setState({ neuron: null });

/** A column of neurons. Pointing at one shows it large, with its weights. */
export function Neurons({ diagram: { layers }, first, last }: Props) {
  const [spec, outline] = [useShownSpec(), useOutline()];
  const predicts = useTask()?.purpose === "predict";
  const [pointed, setPointed] = useState<{ unit: number; at: Spot } | null>(null);
  const leave = () => {
    setPointed(null);
    unpick();
  };
  useEffect(() => unpick, []);
  useWindowEvent("touchmove", () => pointed && leave()); // the note wouldn't scroll with the page
  const layer = layers[last];
  if (!layer || !outline) return null;
  const { pictures, units } = layer;
  const isOutput = last === layers.length - 1;
  const byClass = isOutput && units > 1 && predicts;
  const isTable = outline.kind === "table";
  const hasClasses = outline.classes.length > 0;
  const features = choices(allows(fieldAt(spec, ["data", "features"]), "array")?.items ?? {});

  function nameOf(unit: number): string {
    const feature = outline?.features[unit] ?? "";
    if (!last || (isOutput && !predicts && !isTable))
      return (!isTable && features.get(feature)?.title) || words(feature);
    return byClass ? String(outline?.classes[unit] ?? outline?.targets[unit]) : "";
  }
  function titleOf(unit: number): string {
    if (!last || isOutput) return `${last ? "Output" : "Input"} ${nameOf(unit)}`.trim();
    return `Layer ${first}, unit ${unit + 1}`;
  }
  function factsOf(unit: number): string {
    const { weights, biases } = layers[first] ?? {};
    const bias = biases?.[unit];
    if (bias === undefined) return "";
    return `Bias ${brief(bias)}. Weights ${weights?.[unit]?.map(brief).join(", ")}`;
  }
  const face = (unit: number) =>
    isTable ? (
      <Bars of={pictures} index={unit} byClass={hasClasses} />
    ) : (
      <Picture of={pictures} index={unit} classes={byClass ? unit : undefined} smooth />
    );
  const point = (unit: number) => (event: { currentTarget: Element }) => {
    setPointed({ unit, at: spotOf(event.currentTarget) });
    usePicked.setState({ neuron: { layer: layer.name, unit, title: titleOf(unit) } });
  };

  const shown = pictures.count;
  const rows = Math.max(...layers.map((one) => one.pictures.count));
  return (
    <div
      className={classes.neurons}
      style={{ "--rows": rows } as CSSProperties}
      data-neurons={first}
      onKeyDown={moveByArrows}
    >
      {indices(shown).map((unit) => (
        <button
          key={unit}
          type="button"
          tabIndex={unit ? -1 : 0}
          aria-label={`${titleOf(unit)}. ${factsOf(unit)}`}
          onMouseEnter={point(unit)}
          onMouseLeave={leave}
          onFocus={point(unit)}
          onBlur={leave}
        >
          {face(unit)}
          <span className={last ? classes.after : classes.before}>{nameOf(unit)}</span>
        </button>
      ))}
      {shown < units && (
        <small>
          first {shown} of {count(units)}
        </small>
      )}
      {pointed && pointed.unit < shown && (
        <Tip at={pointed.at}>
          <div className={classes.large}>{face(pointed.unit)}</div>
          <b>{titleOf(pointed.unit)}</b>
          {isTable && !hasClasses && <div>Its mean, from the lowest targets to the highest</div>}
          {isTable && hasClasses && (
            <div>
              Its mean for each class: <ClassKey />
            </div>
          )}
          <div>{factsOf(pointed.unit).split(". ")[0]}</div>
        </Tip>
      )}
    </div>
  );
}

/** A unit's mean for each class or band of targets, up or down from zero. */
function Bars({ of, index, byClass }: { of: Pictures; index: number; byClass: boolean }) {
  const means = [...bytesOf(of, index)].map(signed);
  const width = 16 / means.length;
  return (
    <svg className={classes.bars} viewBox="-2 -10 20 20" aria-hidden>
      {means.map((mean, i) => (
        <path
          key={i}
          d={`M${(i + 0.5) * width} 0V${-8.5 * mean}`}
          stroke={css(byClass ? classColour(i) : mean < 0 ? NEGATIVE : POSITIVE)}
          strokeWidth={0.8 * width}
        />
      ))}
      <path d="M-2 0H18" stroke="var(--wire)" strokeWidth={0.4} />
    </svg>
  );
}
