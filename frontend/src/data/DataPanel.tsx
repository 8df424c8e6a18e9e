import { Button, Tooltip } from "@mantine/core";
import { IconAdjustmentsHorizontal, IconWand } from "@tabler/icons-react";
import { useCatalogue } from "../api/catalogue";
import type { Dataset } from "../api/types";
import { useChecked } from "../draft/check";
import { edit, useDraft } from "../draft/store";
import { Fields, Section } from "../settings/Setting";
import { count, shortCount } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Panel } from "../ui/Panel";
import { useOffer } from "./choosing";
import classes from "./DataPanel.module.css";
import { DataPicker } from "./DataPicker";
import { AT_HAND, DataSettings } from "./DataSettings";

export function DataPanel() {
  const id = useDraft(({ spec }) => spec.data.id);
  const datasets = useCatalogue((catalogue) => catalogue.datasets);
  const entry = datasets.find((one) => one.id === id);
  return (
    <Panel
      title="Data"
      actions={
        <DataSettings>
          <IconButton label="More data settings" icon={IconAdjustmentsHorizontal} />
        </DataSettings>
      }
    >
      <div className={classes.content}>
        <DataPicker chosen={entry} />
        {entry && <About entry={entry} />}
        {entry && (
          <Section>
            <Fields
              path={["data"]}
              where={(name) => AT_HAND.includes(name) && entry.settings.includes(name)}
              fallbacks={entry.defaults}
            />
          </Section>
        )}
      </div>
    </Panel>
  );
}

function About({ entry }: { entry: Dataset }) {
  const sizes = useChecked(({ blueprint }) => blueprint?.input) ?? entry;
  const offer = useOffer();
  return (
    <>
      <div className={classes.about}>
        <b>{entry.title}.</b> {entry.description}
        <div>
          {shortCount(sizes.train_examples)} to train, {shortCount(sizes.validation_examples)} to
          validate
        </div>
        {!entry.available && (
          <div>Play downloads {count(entry.download_bytes / 1e6)} MB, once.</div>
        )}
      </div>
      {offer && (
        <Tooltip label={`${offer.title}. ${offer.description}`} multiline maw={260}>
          <Button
            className={classes.offer}
            variant="light"
            size="xs"
            leftSection={<IconWand size={15} />}
            onClick={() => edit(offer.spec)}
          >
            Use a net that suits it
          </Button>
        </Tooltip>
      )}
    </>
  );
}
