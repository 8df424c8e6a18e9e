import { api } from "../api/client";
import type { Wire } from "../api/types";
import { classColour, css } from "../theme/colours";
import { brief } from "../ui/format";
import { Frame } from "./Frame";
import { type Line, LineKey, Lines } from "./Plot";
import { useView } from "./useView";

const FEWEST_DECADES = 3;
const FLOOR = -38; // below this, the net's 32-bit numbers are 0

export const cellName = ({ layer, backward }: Pick<Wire["CellMaps"], "layer" | "backward">) =>
  `Layer ${layer}${backward ? ", backward" : ""}`;

const power = (exponent: number) => (exponent ? `1e${brief(exponent)}` : "1");

/** How the gradient fades or grows on its way back through time. */
export function Gradient() {
  const [frame, view] = useView((at) => api.GET("/api/runs/{id}/views/gradients", at));
  if (!view) return <Frame {...frame} />;
  const lines = view.cells.map((cell, i): Line => ({
    name: cellName(cell),
    colour: css(classColour(i)),
    points: cell.sizes.map((size, back) => [back, Math.max(Math.log10(size), FLOOR)]),
  }));
  const heights = lines.flatMap(({ points }) => points.map(([, height]) => height));
  const top = Math.ceil(Math.max(...heights) + 0.3);
  const bottom = Math.min(Math.floor(Math.min(...heights) - 0.3), top - FEWEST_DECADES);
  const sizes = view.cells[0]?.sizes ?? [];
  const kept = (sizes.at(-1) ?? 0) / (sizes[0] || 1);
  const about = `${sizes.length - 1} steps back, the first cell’s gradient is ${brief(kept)} times as large. Mean of ${view.examples} examples.`;
  const caption = (
    <>
      {lines.length > 1 && <LineKey lines={lines} />} {about}
    </>
  );
  return (
    <Frame {...frame} caption={caption}>
      <Lines
        lines={lines}
        across={[0, Math.max(sizes.length - 1, 1)]}
        up={[bottom, top]}
        mark={power}
        names={["steps back in time", "size of the gradient"]}
        label={about}
      />
    </Frame>
  );
}
