/** Nets that predict a number: predicted against true, and a series' forecast. */
import { NativeSelect } from "@mantine/core";
import { useState } from "react";
import { api } from "../api/client";
import { brief } from "../ui/format";
import { Frame, tried } from "./Frame";
import { type Line, LineKey, Lines, Plot } from "./Plot";
import { useOutline } from "./subject";
import classes from "./tables.module.css";
import { type At, useShownRun, useView } from "./useView";

interface ChoiceProps {
  label: string;
  names: string[];
  index: number;
  onChange: (index: number) => void;
}

function Choice({ label, names, index, onChange }: ChoiceProps) {
  if (names.length < 2) return null;
  return (
    <NativeSelect
      className={classes.output}
      size="xs"
      aria-label={label}
      data={names.map((name, i) => ({ value: String(i), label: name }))}
      value={index}
      onChange={(event) => onChange(event.target.selectedIndex)}
    />
  );
}

/** Which of several targets or steps ahead is shown, and the control that chooses it. */
function useOutput() {
  const names = useOutline()?.targets ?? [];
  const [wish, setWish] = useState<string>();
  const index = Math.max(0, names.indexOf(wish ?? ""));
  const choice = (
    <Choice label="Output" {...{ names, index }} onChange={(i) => setWish(names[i])} />
  );
  return { output: index, name: names[index], choice };
}

const asking = ({ params }: At, more: { output: number; series?: number }) => ({
  params: { ...params, query: { ...params.query, ...more } },
});

/** Regression: predicted against true. Predictions past the axes are held at the edge, in red. */
export function Fit() {
  const { output, choice } = useOutput();
  const [frame, fit] = useView(
    (at) => api.GET("/api/runs/{id}/views/fit", asking(at, { output })),
    String(output),
  );
  const truth = fit?.truth ?? [0];
  const [least, most] = [Math.min(...truth), Math.max(...truth)];
  const margin = (most - least) / 8 || 1;
  const [low, high] = [least - margin, most + margin];
  const place = (value: number) => (200 * (value - low)) / (high - low);
  const about = fit ? `Predicted against true, for ${tried(fit)}.` : "";
  const beyond = fit?.predicted.some((value) => value === null || value < low || value > high);
  const reading = beyond ? "Red ones are off the chart." : "A perfect net is on the line.";
  return (
    <Frame
      {...frame}
      caption={
        <>
          {choice} {fit && `${about} ${reading}`}
        </>
      }
    >
      <Plot range={fit && [low, high]} names={["true", "predicted"]} label={about || "No fit yet"}>
        <svg viewBox="0 0 200 200">
          <path d="M0 200L200 0" stroke="var(--wire)" strokeWidth={0.8} strokeDasharray="3 2" />
          {fit?.predicted.map((value, i) => {
            const held = Math.min(high, Math.max(low, value ?? high));
            const fill = held === value ? "var(--accent)" : "var(--mantine-color-error)";
            const [cx, cy] = [place(truth[i] ?? 0), 200 - place(held)];
            return <circle key={i} cx={cx} cy={cy} r={2} fill={fill} fillOpacity={0.65} />;
          })}
        </svg>
      </Plot>
    </Frame>
  );
}

/** Over the held-out end of a series. */
export function Forecast() {
  const { output, name, choice } = useOutput();
  const { id } = useShownRun();
  const [chosen, setChosen] = useState({ id, series: 0 });
  const series = chosen.id === id ? chosen.series : 0; // another run may hold out other series
  const [frame, view] = useView(
    (at) => api.GET("/api/runs/{id}/views/forecast", asking(at, { output, series })),
    `${output} ${series}`,
  );
  const feature = useOutline()?.features[0] ?? "value";
  if (!view) return <Frame {...frame} />;
  const { truth, predicted, repeated, split } = view;
  const line = (name: string, colour: string, values: (number | null)[]): Line => ({
    name,
    colour,
    points: values.flatMap((value, i) => (value === null ? [] : [[i + 1, value]])),
  });
  const lines = [
    { ...line("last value", "var(--mantine-color-dimmed)", repeated), dashed: true },
    line("truth", "var(--validation)", truth),
    line("net", "var(--accent)", predicted),
  ];
  const miss = (values: (number | null)[]) =>
    brief(Math.hypot(...truth.map((y, i) => y - (values[i] ?? Infinity))) / truth.length ** 0.5);
  const [least, most] = [Math.min(...truth), Math.max(...truth)];
  const margin = (most - least) / 8 || 1;
  const about = `Root mean square error: ${miss(predicted)} for the net, ${miss(repeated)} for repeating the last value.`;
  const caption = (
    <>
      {choice}
      <Choice
        label="Series"
        names={view.series}
        index={series}
        onChange={(series) => setChosen({ id, series })}
      />
      <LineKey lines={lines} /> {about}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      <Lines
        lines={lines}
        across={[1, truth.length]}
        up={[least - margin, most + margin]}
        names={[`${split} step`, name ?? feature]}
        label={about}
      />
    </Frame>
  );
}
