import { Chip, Group } from "@mantine/core";
import { useEffect, useState } from "react";
import type { Wire } from "../api/types";
import { NetworkPanel } from "../builder/NetworkPanel";
import { HistogramPanel } from "../charts/HistogramPanel";
import { useChartOptions } from "../charts/store";
import { reopen } from "../session/controls";
import { useSession } from "../session/store";
import { Result } from "../views/Result";
import classes from "./lessons.module.css";

interface Props {
  view: Exclude<Wire["LessonEntry"]["view"], "curves">;
  arms: Wire["ArmResult"][];
}

/** One of the playground's own panels, showing an arm's first seed. */
export function ArmView({ view, arms }: Props) {
  const first = arms[0]?.runs[0] ?? "";
  const [ready, setReady] = useState(false);
  const onShow = useSession(({ run }) => run?.id ?? null);
  useEffect(() => {
    if (view !== "result" && view !== "network") useChartOptions.setState({ tensors: view });
    void reopen(first).then(() => setReady(true));
  }, [first, view]);
  const View = view === "result" ? Result : view === "network" ? NetworkPanel : HistogramPanel;
  return (
    <div className={classes.armView}>
      <Chip.Group value={onShow} onChange={(run: string) => void reopen(run)}>
        <Group gap={6} role="radiogroup" aria-label="Arm on show">
          {arms.map(({ label, runs }) => (
            <Chip key={label} name="arm" size="xs" value={runs[0]}>
              {label}
            </Chip>
          ))}
        </Group>
      </Chip.Group>
      {ready && <View />}
    </div>
  );
}
