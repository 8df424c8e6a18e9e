import { Button, Tooltip } from "@mantine/core";
import { IconAdjustmentsHorizontal, IconPlus, IconWand } from "@tabler/icons-react";
import { useCatalogue } from "../api/catalogue";
import type { Dataset } from "../api/types";
import { useMe } from "../classroom/identity";
import { useChecked } from "../draft/check";
import { LockMark } from "../draft/LockMark";
import { useLockAt } from "../draft/locks";
import { load, useDraft } from "../draft/store";
import { Fields, Section } from "../settings/Setting";
import { useSimpleView } from "../shell/simpleView";
import { count } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Panel } from "../ui/Panel";
import { useOffer, useSettledData } from "./choosing";
import classes from "./DataPanel.module.css";
import { DataPicker } from "./DataPicker";
import { AT_HAND, DataSettings } from "./DataSettings";
import { show } from "./own/store";
import { Purposes } from "./Purposes";
import { SplitSetting, SplitSummary } from "./Split";

export function DataPanel() {
  const id = useDraft(({ spec }) => spec.data.id);
  const datasets = useCatalogue((catalogue) => catalogue.datasets);
  const locked = useLockAt(["data", "id"]);
  const entry = datasets.find((one) => one.id === id);
  const simple = useSimpleView();
  return (
    <Panel
      title="Data"
      help="data"
      actions={
        <>
          <LockMark path={["data", "id"]} topic="the data set" />
          {!locked && !simple && (
            <IconButton label="Add your own data" icon={IconPlus} onClick={() => show("add")} />
          )}
          {!simple && (
            <DataSettings>
              <IconButton label="More data settings" icon={IconAdjustmentsHorizontal} />
            </DataSettings>
          )}
        </>
      }
    >
      <div className={classes.content}>
        <DataPicker chosen={entry} />
        {entry && !simple && <Purposes entry={entry} />}
        {entry && <About entry={entry} />}
        {entry && !simple && <AtHand entry={entry} />}
      </div>
    </Panel>
  );
}

function AtHand({ entry }: { entry: Dataset }) {
  const settled = useSettledData(entry);
  const predicts = useChecked(({ task }) => (task?.purpose ?? "predict") === "predict");
  // A table has a length only while it is read as text or as a series.
  const shown: Record<string, boolean> = {
    features: predicts, // a net that makes points takes them as they are
    length: settled.length !== null,
    horizon:
      settled.horizon !== null || (settled.length !== null && !settled.text && !settled.prompt),
  };
  const applies = (name: string) => entry.settings.includes(name) && (shown[name] ?? true);
  return (
    <Section>
      <SplitSetting entry={entry} />
      <Fields
        path={["data"]}
        where={(name) => AT_HAND.includes(name) && applies(name)}
        fallbacks={{ ...settled, horizon: settled.horizon ?? 1 }}
      />
    </Section>
  );
}

const fileSize = (bytes: number) =>
  bytes < 999_500 ? `${count(Math.max(bytes / 1e3, 1))} kB` : `${count(bytes / 1e6)} MB`;

function About({ entry }: { entry: Dataset }) {
  const shared = useMe((me) => me.shared.includes(entry.id));
  const predicts = useChecked(({ task }) => (task?.purpose ?? "predict") === "predict");
  const offer = useOffer(entry);
  const { target } = useSettledData(entry);
  return (
    <>
      <div className={classes.about}>
        {entry.origin !== "upload" && <b>{entry.title}. </b>}
        {entry.description}{" "}
        {target && predicts && (
          <>
            The net predicts <b>{[target].flat().join(", ")}</b>.
          </>
        )}
        <SplitSummary entry={entry} />
        {shared && <div>Shared with the class.</div>}
        {!entry.available && <div>Play downloads {fileSize(entry.download_bytes)}, once.</div>}
      </div>
      {entry.origin === "upload" && (
        <Button
          className={classes.offer}
          variant="default"
          size="xs"
          onClick={() => show("review")}
        >
          {entry.columns.length ? "Columns and notes" : "About this upload"}
        </Button>
      )}
      {offer && predicts && (
        <Tooltip label={`${offer.title}. ${offer.description}`} multiline maw={260}>
          <Button
            className={classes.offer}
            variant="light"
            size="xs"
            leftSection={<IconWand size={15} />}
            onClick={() => load(offer.spec)}
          >
            Use a net that suits it
          </Button>
        </Tooltip>
      )}
    </>
  );
}
