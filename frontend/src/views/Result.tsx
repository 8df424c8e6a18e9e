import { Menu, SegmentedControl } from "@mantine/core";
import { IconChevronDown } from "@tabler/icons-react";
import { type ComponentType, use } from "react";
import { useSession } from "../session/store";
import { useSimpleView } from "../shell/simpleView";
import { IconButton } from "../ui/IconButton";
import { tabStore } from "../ui/kept";
import { Panel } from "../ui/Panel";
import { Between, Codes, Reconstructions, Worst } from "./Autoencoders";
import { Answers } from "./Answers";
import { Attention } from "./Attention";
import { Confusion } from "./Confusion";
import { Curve } from "./Curve";
import { DataPreview } from "./DataPreview";
import { Draw } from "./Draw";
import { FeatureMaps } from "./FeatureMaps";
import { Future } from "./Future";
import { Mistakes, Samples } from "./Gallery";
import { Gates } from "./Gates";
import { Denoising, Generated, Nearest, RealOrFake } from "./Generated";
import { Gradient } from "./Gradient";
import { Next } from "./Next";
import { Plane } from "./Plane";
import { Read } from "./Read";
import { Fit, Forecast } from "./Regression";
import { Scores } from "./Scores";
import { Distances, EmbeddingMap, Hardest } from "./Siamese";
import {
  kindOf,
  OtherRunContext,
  useOutline,
  useRecurrent,
  useShownSpec,
  useViewNames,
} from "./subject";
import { Tags } from "./Tags";
import { Try } from "./Try";
import { hasWeights } from "./useView";
import { Positions, Tokens } from "./Vectors";
import classes from "./views.module.css";
import { Who } from "./Who";
import { Write } from "./Write";

const MOST_TABS = 4;
const MOST_LETTERS = 28; // in all their names: more would overflow the panel

const useTab = tabStore("result", { wish: "" });

/** Every tab, by the name that the server's tasks and layers use. The order is that of the tabs. */
const VIEWS: Record<string, ComponentType> = {
  Boundary: Plane,
  Surface: Plane,
  Curve,
  Samples,
  Map: EmbeddingMap,
  Write,
  Answers,
  Forecast,
  Future,
  Tags,
  Output: Reconstructions,
  Codes,
  "Real or fake": RealOrFake,
  Generated,
  Denoising,
  Walk: Between,
  Worst,
  Nearest,
  Scores,
  Attention,
  Next,
  Pairs: Distances,
  Who,
  Triplets: Hardest,
  Matrix: Confusion,
  Draw,
  Try,
  Mistakes,
  Fit,
  Read,
  Gradient,
  Tokens,
  Positions,
};

/** The server's first stays first. */
function inOrder([first, ...rest]: string[]): string[] {
  return first ? [first, ...Object.keys(VIEWS).filter((name) => rest.includes(name))] : [];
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
  const isOther = !!use(OtherRunContext);
  const simple = useSimpleView() && !isOther;
  const names = inOrder(useViewNames()).slice(0, simple ? 1 : undefined);
  const tab = names.includes(wish) ? wish : (names[0] ?? "");
  // A drawing is kept while an edit swaps the run, and so is a run's picture while it is queued.
  const answers = useSession(({ run }) => isOther || !!run?.step || hasWeights(run));
  const wanted = VIEWS[tab];
  const View = wanted && (answers || wanted === Plane || wanted === Draw) ? wanted : DataPreview;
  const tabs = names.length > 1 && <Tabs names={names} tab={tab} onChange={onWish} />;
  return (
    <Panel title={title} help="result" actions={tabs}>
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
  const four = first.includes(tab) ? first : first.with(-1, tab);
  const spare = four.join("").length > MOST_LETTERS && four.findLast((name) => name !== tab);
  const shown = four.filter((name) => name !== spare);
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
