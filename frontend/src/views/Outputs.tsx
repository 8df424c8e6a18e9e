import type { Wire } from "../api/types";
import { brief, chance } from "../ui/format";
import { useClasses } from "./subject";
import classes from "./views.module.css";

export const areWords = (names: string[]) => names.some((name) => name.length > 2);

const MOST_BARS = 10;

/** A bar for each class's output or, of many classes, for the highest. */
export function Outputs({
  inside,
}: {
  inside: Pick<Wire["Inside"], "outputs" | "predicted"> | null;
}) {
  const names = useClasses();
  const shown = [...names.keys()];
  if (inside && shown.length > MOST_BARS) {
    shown.sort((a, b) => (inside.outputs[b] ?? 0) - (inside.outputs[a] ?? 0));
  }
  return (
    <span className={classes.outputs} data-named={areWords(names) || undefined}>
      {shown.slice(0, MOST_BARS).map((i) => {
        const name = names[i];
        const output = inside?.outputs[i];
        const share = Math.min(1, Math.max(0, output ?? 0));
        return (
          <span key={name} data-chosen={i === inside?.predicted || undefined}>
            <span>{name}</span>
            <i style={{ backgroundSize: `${100 * share}% 100%` }} />
            <span>{output === undefined || output === share ? chance(output) : brief(output)}</span>
          </span>
        );
      })}
    </span>
  );
}
