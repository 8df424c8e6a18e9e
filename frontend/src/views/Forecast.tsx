import { api } from "../api/client";
import { brief } from "../ui/format";
import { Frame } from "./Frame";
import { type Line, LineKey, Lines } from "./Lines";
import { useOutline } from "./subject";
import { useLook } from "./useLook";

/** One step ahead, over the held-out end of a series. */
export function Forecast() {
  const [ref, view] = useLook((at) => api.GET("/api/runs/{id}/views/forecast", at));
  const feature = useOutline()?.features[0] ?? "value";
  if (!view) return <Frame ref={ref} />;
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
      <LineKey lines={lines} /> {about}
    </>
  );
  return (
    <Frame ref={ref} caption={caption}>
      <Lines
        lines={lines}
        across={[1, truth.length]}
        up={[least - margin, most + margin]}
        names={[`${split} step`, feature]}
        label={about}
      />
    </Frame>
  );
}
