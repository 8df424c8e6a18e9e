import { Button, Tooltip } from "@mantine/core";
import { IconAdjustmentsHorizontal, IconWand } from "@tabler/icons-react";
import { useCatalogue } from "../api/catalogue";
import type { Dataset } from "../api/types";
import { useChecked } from "../draft/check";
import { currentSpec, edit, useSpec } from "../draft/store";
import { fieldAt, filled } from "../settings/schema";
import { Fields, Section } from "../settings/Setting";
import { count, shortCount } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Panel } from "../ui/Panel";
import classes from "./DataPanel.module.css";
import { AT_HAND, DataSettings } from "./DataSettings";
import { useOffer } from "./offer";
import { Thumbnail } from "./Thumbnail";

function choose(entry: Dataset): void {
  const spec = currentSpec();
  const fresh = (name: string, given?: object) => filled(fieldAt(spec, [name]), given);
  const augmentation = entry.kind === "image" ? spec.augmentation : fresh("augmentation");
  edit({ ...spec, data: fresh("data", entry.defaults), augmentation } as typeof spec);
}

export function DataPanel() {
  const { id } = useSpec().data;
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
        <div role="radiogroup" aria-label="Data set" className={classes.choices}>
          {datasets.map((one) => (
            <Tooltip key={one.id} label={one.title} openDelay={0}>
              <label className={classes.choice}>
                <input
                  type="radio"
                  name="data"
                  aria-label={one.title}
                  checked={one.id === id}
                  onChange={() => choose(one)}
                />
                <Thumbnail id={one.id} />
              </label>
            </Tooltip>
          ))}
        </div>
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
        <Tooltip label={offer.description} multiline maw={260}>
          <Button
            className={classes.offer}
            variant="light"
            size="xs"
            leftSection={<IconWand size={15} />}
            onClick={() => edit(offer.spec)}
          >
            Try “{offer.title}”
          </Button>
        </Tooltip>
      )}
    </>
  );
}
