import { api } from "../api/client";
import { Frame, tried } from "./Frame";
import { Plot } from "./Plot";
import { useLook } from "./useLook";

/** Regression: predicted against true. Predictions past the axes are held at the edge, in red. */
export function Fit() {
  const [ref, fit] = useLook((at) => api.GET("/api/runs/{id}/views/fit", at));
  const truth = fit?.truth ?? [0];
  const [least, most] = [Math.min(...truth), Math.max(...truth)];
  const margin = (most - least) / 8 || 1;
  const [low, high] = [least - margin, most + margin];
  const place = (value: number) => (200 * (value - low)) / (high - low);
  const about = fit ? `Predicted against true, for ${tried(fit)}.` : "";
  const beyond = fit?.predicted.some((value) => value === null || value < low || value > high);
  const reading = beyond ? "Red ones are off the chart." : "A perfect net is on the line.";
  return (
    <Frame ref={ref} caption={fit && `${about} ${reading}`}>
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
