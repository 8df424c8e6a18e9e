import { Menu, SegmentedControl } from "@mantine/core";
import { IconChevronDown } from "@tabler/icons-react";
import { type ComponentType, use } from "react";
import { useSession } from "../session/store";
import { IconButton } from "../ui/IconButton";
import { tabStore } from "../ui/kept";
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
import { Scores } from "./Scores";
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

const MOST_TABS = 4;

const useTab = tabStore("result", { wish: "" });

/** The views that suit the data, by their tabs' names. The first is shown first. */
function viewsOf(outline: Outline, recurrent: boolean): Record<string, ComponentType> {
  const [kind, { classes, task }] = [kindOf(outline), outline];
  if (task === "one_shot")
    return { Map: EmbeddingMap, Scores, Pairs: Distances, Who, Triplets: Hardest };
  if (kind === "sequence") return { ...sequenceViews(outline), ...(recurrent && { Gradient }) };
  if (!classes.length) return kind === "points" ? { Surface: Plane, Scores, Fit } : { Fit, Scores };
  if (kind === "points") return { Boundary: Plane, Scores, Matrix: Confusion };
  if (kind === "table") return { Matrix: Confusion, Scores };
  const digits = classes.length === 10 && classes.every((name, i) => name === i);
  return { Samples, Scores, Matrix: Confusion, ...(digits && { Draw }), Mistakes };
}

function sequenceViews({ task, features }: Outline): Record<string, ComponentType> {
  if (task === "next_token") return { Write, Scores, Read };
  if (task === "tagging") return { Read, Scores };
  if (task === "classification") return { Read, Scores, Matrix: Confusion };
  return features.length === 1 ? { Forecast, Scores, Fit, Read } : { Fit, Scores, Read };
}

export function Result() {
  const { wish } = useTab();
  return (
    <>
      <ResultPanel title="Result" wish={wish} onWish={(wish) => useTab.setState({ wish })} />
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
  const tabs = names.length > 1 && <Tabs names={names} tab={tab} onChange={onWish} />;
  return (
    <Panel title={title} actions={tabs}>
      <View key={id} />
    </Panel>
  );
}

interface TabsProps {
  names: string[];
  tab: string;
  onChange: (tab: string) => void;
}

/** Those past the fourth are in a menu. One that is chosen there takes the fourth's place. */
function Tabs({ names, tab, onChange }: TabsProps) {
  const first = names.slice(0, MOST_TABS);
  const shown = first.includes(tab) ? first : first.with(-1, tab);
  const rest = names.filter((name) => !shown.includes(name));
  return (
    <div className={classes.tabs}>
      <SegmentedControl
        key={shown.join()}
        aria-label="View of the result"
        size="xs"
        classNames={{ root: classes.control, label: classes.tab }}
        withItemsBorders={false}
        data={shown}
        value={tab}
        onChange={onChange}
      />
      {rest.length > 0 && (
        <Menu position="bottom-end">
          <Menu.Target>
            <IconButton label="More views" icon={IconChevronDown} iconSize={14} size={24} />
          </Menu.Target>
          <Menu.Dropdown>
            {rest.map((name) => (
              <Menu.Item key={name} onClick={() => onChange(name)}>
                {name}
              </Menu.Item>
            ))}
          </Menu.Dropdown>
        </Menu>
      )}
    </div>
  );
}
