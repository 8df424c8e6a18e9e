import { SegmentedControl } from "@mantine/core";
import { type ComponentType, use, useState } from "react";
import { useSession } from "../session/store";
import { Panel } from "../ui/Panel";
import { Confusion } from "./Confusion";
import { DataPreview } from "./DataPreview";
import { Draw } from "./Draw";
import { FeatureMaps } from "./FeatureMaps";
import { Mistakes, Samples } from "./Gallery";
import { Gates } from "./Gates";
import { Gradient } from "./Gradient";
import { Plane } from "./Plane";
import { Read } from "./Read";
import { Fit, Forecast } from "./Regression";
import { Distances, EmbeddingMap, Hardest } from "./Siamese";
import {
  kindOf,
  OtherRunContext,
  type Outline,
  useOutline,
  useRecurrent,
  useShownSpec,
} from "./subject";
import { hasWeights } from "./useView";
import classes from "./views.module.css";
import { Who } from "./Who";
import { Write } from "./Write";

/** The views that suit the data, by their tabs' names. The first is shown first. */
function viewsOf(outline: Outline, recurrent: boolean): Record<string, ComponentType> {
  const [kind, { classes, task }] = [kindOf(outline), outline];
  if (task === "one_shot") return { Map: EmbeddingMap, Pairs: Distances, Triplets: Hardest, Who };
  if (kind === "sequence") return { ...sequenceViews(outline), ...(recurrent && { Gradient }) };
  if (!classes.length) return kind === "points" ? { Surface: Plane, Fit } : { Fit };
  if (kind === "points") return { Boundary: Plane, Matrix: Confusion };
  if (kind === "table") return { Matrix: Confusion };
  const digits = classes.length === 10 && classes.every((name, i) => name === i);
  return { Samples, Matrix: Confusion, Mistakes, ...(digits && { Draw }) };
}

function sequenceViews({ task, features }: Outline): Record<string, ComponentType> {
  if (task === "next_token") return { Write, Read };
  if (task === "tagging") return { Read };
  if (task === "classification") return { Read, Matrix: Confusion };
  return features.length === 1 ? { Forecast, Fit, Read } : { Fit, Read };
}

export function Result() {
  const [wish, setWish] = useState("");
  return (
    <>
      <ResultPanel title="Result" wish={wish} onWish={setWish} />
      <CloseUps />
    </>
  );
}

/** The dialogs that pictures open. */
export function CloseUps() {
  const [outline, recurrent] = [useOutline(), useRecurrent()];
  return (
    <>
      {kindOf(outline) === "image" && <FeatureMaps />}
      {recurrent && <Gates />}
    </>
  );
}

interface Props {
  title: string;
  /** The tab to show, if this net has it. */
  wish: string;
  onWish: (tab: string) => void;
}

export function ResultPanel({ title, wish, onWish }: Props) {
  const { id } = useShownSpec().data;
  const outline = useOutline();
  const recurrent = useRecurrent();
  const isOther = !!use(OtherRunContext);
  const views = outline ? viewsOf(outline, recurrent) : {};
  const names = Object.keys(views);
  const tab = wish in views ? wish : (names[0] ?? "");
  // A drawing is kept while an edit swaps the run, and so is a run's picture while it is queued.
  const answers = useSession(({ run }) => isOther || !!run?.step || hasWeights(run));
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
      onChange={onWish}
    />
  );
  return (
    <Panel title={title} actions={tabs}>
      <View key={id} />
    </Panel>
  );
}
