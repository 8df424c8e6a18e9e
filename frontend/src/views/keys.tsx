/** What the colours mean. */
import { classColour, css, diverging, useScheme } from "../theme/colours";
import { useClasses } from "./subject";
import classes from "./views.module.css";

export function ColourScale({ from, to }: { from: string; to: string }) {
  const scheme = useScheme();
  const stops = [-1, 0, 1].map((value) => css(diverging(value, scheme)));
  return (
    <span className={classes.key}>
      {from}
      <i
        className={classes.ramp}
        style={{ background: `linear-gradient(90deg, ${stops.join()})` }}
      />
      {to}
    </span>
  );
}

export function ClassKey() {
  return (
    <span className={classes.keys}>
      {useClasses().map((name, i) => (
        <span key={name} className={classes.key}>
          <i style={{ background: css(classColour(i)) }} />
          {name}
        </span>
      ))}
    </span>
  );
}
