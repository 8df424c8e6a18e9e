/** Where each node of a computation graph goes: left to right, with parameters over their user. */
import type { Wire } from "../api/types";

export interface Box {
  node: Wire["GraphNode"];
  x: number; // of its centre
  y: number;
  width: number;
}

const LANE = 76;
const RISE = 42;
const TOP = 64;

export function layOut(nodes: Wire["GraphNode"][]) {
  const chip = 20 + 5 * Math.max(...nodes.map(({ name }) => name.length));
  const pitch = 2 * chip + 20;
  const users = (name: string) => nodes.filter(({ inputs }) => inputs.includes(name));
  const flow = nodes.filter(({ kind }) => kind !== "parameter");
  const columns = new Map<string, number>();
  const columnOf = (name: string) => columns.get(name) ?? -1;
  for (const { name, inputs } of flow) columns.set(name, 1 + Math.max(-1, ...inputs.map(columnOf)));
  // The targets wait until they are needed, rather than cross the whole net.
  for (const { name } of flow.toReversed()) {
    const next = users(name).map((user) => columnOf(user.name));
    if (next.length) columns.set(name, Math.min(...next) - 1);
  }

  const boxes = new Map<string, Box>();
  const lanes = new Map<number, number>();
  const isDeadEnd = ({ name }: Wire["GraphNode"]) => Number(!users(name).length);
  for (const node of flow.toSorted((a, b) => isDeadEnd(a) - isDeadEnd(b))) {
    const column = columnOf(node.name);
    const lane = lanes.get(column) ?? 0;
    lanes.set(column, lane + 1);
    const [x, y] = [(column + 0.5) * pitch, TOP + lane * LANE];
    boxes.set(node.name, { node, x, y, width: chip + 14 });
    const own = nodes.filter((one) => one.kind === "parameter" && node.inputs.includes(one.name));
    own.forEach((parameter, i) => {
      const across = (i - (own.length - 1) / 2) * (chip + 4);
      boxes.set(parameter.name, { node: parameter, x: x + across, y: y - RISE, width: chip });
    });
  }
  const height = TOP + (Math.max(...lanes.values()) - 1) * LANE + 34;
  return { boxes, pitch, width: lanes.size * pitch, height };
}

/** An SVG path. One that skips columns dips under the nodes in between. */
export function wire(from: Box, to: Box, pitch: number): string {
  if (from.node.kind === "parameter") return `M${from.x},${from.y} L${to.x},${to.y}`;
  const dip = to.x - from.x > 1.5 * pitch ? 40 : 0;
  const bend = pitch / 2;
  return `M${from.x},${from.y} C${from.x + bend},${from.y + dip} ${to.x - bend},${to.y + dip} ${to.x},${to.y}`;
}
