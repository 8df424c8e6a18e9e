import { SegmentedControl } from "@mantine/core";
import { type ComponentType, useState } from "react";
import { useSpec } from "../draft/store";
import { useSession } from "../session/store";
import { Panel } from "../ui/Panel";
import { Confusion } from "./Confusion";
import { DataPreview } from "./DataPreview";
import { Draw } from "./Draw";
import { FeatureMaps } from "./FeatureMaps";
import { Fit } from "./Fit";
import { Mistakes, Samples } from "./Gallery";
import { Plane } from "./Plane";
import { kindOf, type Outline, useOutline } from "./store";
import { hasWeights } from "./useLook";
import classes from "./views.module.css";

/** The views that suit the data, by their tabs' names. The first is shown first. */
function viewsOf(outline: Outline): Record<string, ComponentType> {
  const [kind, { classes }] = [kindOf(outline), outline];
  if (!kind) return {};
  if (!classes.length) return kind === "points" ? { Surface: Plane, Fit } : { Fit };
  if (kind === "points") return { Boundary: Plane, Matrix: Confusion };
  if (kind === "table") return { Matrix: Confusion };
  const digits = classes.length === 10 && classes.every((name, i) => name === i);
  return { Samples, Matrix: Confusion, Mistakes, ...(digits && { Draw }) };
}

export function Result() {
  const { id } = useSpec().data;
  const outline = useOutline();
  const [wish, setWish] = useState("");
  const views = outline ? viewsOf(outline) : {};
  const names = Object.keys(views);
  const tab = wish in views ? wish : (names[0] ?? "");
  // A drawing is kept while an edit swaps the run, and so is a run's picture while it is queued.
  const answers = useSession(({ run }) => !!run?.step || hasWeights(run));
  const wanted = views[tab];
  const View = wanted && (answers || wanted === Plane || wanted === Draw) ? wanted : DataPreview;
  const tabs = names.length > 1 && (
    <SegmentedControl
      aria-label="View of the result"
      size="xs"
      classNames={{ root: classes.tabs, label: classes.tab }}
      withItemsBorders={false}
      data={names}
      value={tab}
      onChange={setWish}
    />
  );
  return (
    <Panel title="Result" actions={tabs}>
      <View key={id} />
      {kindOf(outline) === "image" && <FeatureMaps />}
    </Panel>
  );
}
