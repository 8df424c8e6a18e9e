import type { ReactNode } from "react";
import { useBuilder } from "../builder/actions";
import { NetworkPanel } from "../builder/NetworkPanel";
import { CurvePanel, SecondCurvePanel } from "../charts/CurvePanel";
import { HistogramPanel } from "../charts/HistogramPanel";
import { DataPanel } from "../data/DataPanel";
import { Guide } from "../opening/Guide";
import { Transport } from "../transport/Transport";
import { Result } from "../views/Result";
import classes from "./shell.module.css";
import { useShortcuts } from "./shortcuts";
import { useSimpleView } from "./simpleView";

/** The one screen: data, net and result from left to right, and the charts below. */
export function Playground({ strip }: { strip: ReactNode }) {
  useShortcuts();
  const simple = useSimpleView();
  const wide = useBuilder((state) => state.wide) && !simple;
  return (
    <div className={classes.playground} data-simple={simple || undefined}>
      <Transport />
      <Guide />
      {strip}
      <div className={classes.panels} data-wide={wide || undefined}>
        <DataPanel />
        <NetworkPanel />
        <Result />
      </div>
      <div className={classes.charts}>
        <CurvePanel measure="cost" />
        {!simple && <SecondCurvePanel />}
        {!simple && <HistogramPanel />}
      </div>
    </div>
  );
}
