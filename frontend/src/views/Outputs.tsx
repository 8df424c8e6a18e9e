import type { Wire } from "../api/types";
import { brief, chance } from "../ui/format";
import { useClasses } from "./subject";
import classes from "./views.module.css";

export const areWords = (names: string[]) => names.some((name) => name.length > 2);

/** A bar for each class's output. */
export function Outputs({ inside }: { inside: Wire["Inside"] | null }) {
  const names = useClasses();
  return (
    <span className={classes.outputs} data-named={areWords(names) || undefined}>
      {names.map((name, i) => {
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
