import { memo, useMemo } from "react";
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { classColour, css, diverging, useScheme } from "../theme/colours";
import { brief, count } from "../ui/format";
import { Frame } from "./Frame";
import { Picture } from "./Picture";
import { decode } from "./pixels";
import { AXES, ClassKey, ColourScale, Plot } from "./Plot";
import { usePicked } from "./store";
import { useOutline } from "./subject";
import { usePreview, useView } from "./useView";
import classes from "./views.module.css";

// Faint enough for points of the same colour to stand out.
export const GROUND_STRENGTH = { light: 0.6, dark: 0.3 };

/** The points of a 2-D set, over what the net (or the neuron under the pointer) makes of them. */
export function Plane() {
  const outline = useOutline();
  const points = usePreview()?.points;
  const neuron = usePicked((picked) => picked.neuron);
  const [frame, view, title] = useView(
    (at) =>
      neuron
        ? api.GET("/api/runs/{id}/views/neurons/{layer}/{unit}", {
            params: {
              ...at.params,
              path: { ...at.params.path, layer: neuron.layer, unit: neuron.unit },
            },
          })
        : api.GET("/api/runs/{id}/views/boundary", at),
    neuron?.title,
  );
  const winners = useMemo(() => (view?.winners ? decode(view.winners) : undefined), [view]);
  const radius = points?.radius ?? view?.radius;
  const scale = title ? view?.surface.scales?.[0] : points?.scale;
  const shown = points ? points.train.x.length + points.validation.x.length : 0;
  const total = outline ? outline.train_examples + outline.validation_examples : 0;
  const strength = GROUND_STRENGTH[useScheme()];
  const ground = title || (outline?.classes.length ? "Decision boundary" : "Predicted heights");
  const caption = (
    <>
      {scale ? <ColourScale from={brief(-scale)} to={brief(scale)} /> : <ClassKey />}
      {title ? (
        <b>{title}</b>
      ) : (
        <span className={classes.keys}>
          <span className={classes.key}>
            <i className={classes.trained} /> training
          </span>
          <span className={classes.key}>
            <i className={classes.held} /> validation
          </span>
          {shown > 0 && shown < total && `${count(shown)} shown`}
        </span>
      )}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      <Plot
        range={radius ? [-radius, radius] : null}
        names={AXES}
        label={`${view ? `${ground}, under ` : ""}${count(shown)} points`}
      >
        {view && <Picture of={view.surface} classes={winners} strength={strength} smooth />}
        {points && <Points scatter={points} />}
      </Plot>
    </Frame>
  );
}

export const Points = memo(function Points({ scatter }: { scatter: Wire["Scatter"] }) {
  const scheme = useScheme();
  const { radius, scale, train, validation } = scatter;
  const size = train.x.length > 800 ? 1.4 : 2.1;
  const colour = (target: number) =>
    css(scale === null ? classColour(target) : diverging(target / (scale || 1), scheme));
  const dots = ({ x, y, target }: Wire["Dots"]) =>
    target.map((value, i) => (
      <circle
        key={i}
        cx={(100 * (x[i] ?? 0)) / radius}
        cy={(-100 * (y[i] ?? 0)) / radius}
        r={size}
        fill={colour(value)}
      />
    ));
  return (
    <svg viewBox="-100 -100 200 200" strokeWidth={size / 3.4}>
      <g stroke="var(--panel)">{dots(train)}</g>
      <g stroke="var(--mantine-color-text)">{dots(validation)}</g>
    </svg>
  );
});
