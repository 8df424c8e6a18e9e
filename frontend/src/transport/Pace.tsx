import { NativeSelect } from "@mantine/core";
import { amend, currentSpec } from "../draft/store";
import { PACE, usePaceChoice } from "../session/pace";
import { hasEnded, useSession } from "../session/store";
import type { ControlProps } from "../settings/Control";
import { setAt } from "../settings/paths";
import { roundValues } from "../settings/roundValues";
import { Setting } from "../settings/Setting";
import { count } from "../ui/format";
import classes from "./Transport.module.css";

/** Where the draft has no pace, it shows the one that the page gave to the run. */
export function Pace() {
  const { flatOut } = usePaceChoice();
  const given = useSession(
    ({ run }) => run && !(flatOut && hasEnded(run)) && run.spec.training.steps_per_second,
  );
  const note = <span className={classes.note}>steps/s</span>;
  return <Setting stacked path={PACE} control={Choice} fallback={given || null} note={note} />;
}

function Choice({ id, schema, value, onChange }: ControlProps) {
  const pace = value as number | null;
  const paces = [...new Set([...roundValues(schema), ...(pace ? [pace] : [])])].sort(
    (a, b) => a - b,
  );
  const data = paces.map((one) => ({
    value: String(one),
    label: one < 10 ? String(one) : count(one),
  }));
  function choose(next: number | null) {
    usePaceChoice.setState({ flatOut: !next });
    amend(setAt(currentSpec(), PACE, pace)); // so that the edit is from what was shown
    onChange(next);
  }
  return (
    <NativeSelect
      id={id}
      size="xs"
      data={[...data, { value: "", label: "Flat out" }]}
      value={pace ?? ""}
      onChange={({ target }) => choose(Number(target.value) || null)}
    />
  );
}
