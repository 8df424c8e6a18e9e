/** A net with one input and one output, drawn whole among its examples. */
import { api } from "../api/client";
import type { Wire } from "../api/types";
import { Frame } from "./Frame";
import { type Line, LineKey, Lines, type Range } from "./Plot";
import { useOutline, useShownSpec } from "./subject";
import { useView } from "./useView";

/** The range of some values, with a share of it to spare at each end. */
export function around(values: number[], share: number): Range {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = (most - least) * share || 1;
  return [least - margin, most + margin];
}

const pairs = ({ x, y }: Wire["Points"]): Line["points"] => x.map((one, i) => [one, y[i] ?? 0]);

export function Curve() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/curve", at));
  const input = useOutline()?.features[0] ?? "x";
  const { target } = useShownSpec().data;
  if (!view) return <Frame {...frame} />;
  const { net, train, validation } = view;
  const dots = { dots: true, width: train.x.length > 200 ? 3 : 6 };
  const lines: Line[] = [
    { name: "validation", colour: "var(--validation)", points: pairs(validation), ...dots },
    { name: "training", colour: "var(--accent)", points: pairs(train), ...dots },
    { name: "net", colour: "var(--mantine-color-text)", points: pairs(net) },
  ].filter(({ points }) => points.length);
  return (
    <Frame {...frame} caption={<LineKey lines={lines} />}>
      <Lines
        lines={lines}
        across={around([...train.x, ...validation.x], 0.05)}
        up={around([...train.y, ...validation.y], 0.15)}
        names={[input, String(target ?? "y")]}
        label={`The net’s answer for every ${input}, among the training and validation examples.`}
      />
    </Frame>
  );
}
