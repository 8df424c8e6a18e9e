import { Popover, Stack, Text } from "@mantine/core";
import type { ReactElement } from "react";
import { dataset } from "../api/catalogue";
import type { Dataset } from "../api/types";
import { useChecked } from "../draft/check";
import { isSiamese, useDraft } from "../draft/store";
import { Fields, Section } from "../settings/Setting";
import { AugmentationPreview } from "../views/DataPreview";
import { OF_COLUMNS, useSettledData } from "./choosing";
import { SeriesSetting } from "./Split";

/** The settings that the Data panel shows itself. */
export const AT_HAND = ["noise", "features", "length", "horizon"];

/** The rest of them, opened by the button given as the child. */
export function DataSettings({ children }: { children: ReactElement }) {
  const entry = dataset(useDraft(({ spec }) => spec.data.id));
  return (
    <Popover position="bottom-start" width={360} trapFocus returnFocus>
      <Popover.Target>{children}</Popover.Target>
      <Popover.Dropdown p="md">
        <Stack data-autofocus tabIndex={-1}>
          {entry && <Rest entry={entry} />}
          {entry?.kind === "image" && (
            <Section title="Augmentation">
              <Fields path={["augmentation"]} />
              <AugmentationPreview />
            </Section>
          )}
          {entry?.credit && (
            <Text size="xs" c="dimmed">
              By {[entry.credit, entry.licence].filter(Boolean).join(". ")}.
            </Text>
          )}
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}

function Rest({ entry }: { entry: Dataset }) {
  const settled = useSettledData(entry);
  const checked = useChecked(({ blueprint }) => blueprint);
  const { series } = checked?.input ?? entry;
  // Under a triplet or pair loss there is no choice of split: whole identities are held out.
  const divisible = !useDraft(({ spec }) => isSiamese(spec));
  const shown: Record<string, boolean> = {
    split: false,
    forecast: series,
    label_noise: (checked?.task ?? entry.traits).has_one_class || !!settled.label_noise,
    tokens: settled.text !== null || (!series && !!settled.inputs),
    test: divisible,
    folds: divisible || settled.folds !== null,
    fold: settled.folds !== null || settled.fold !== null,
  };
  const applies = (name: string) =>
    entry.settings.includes(name) && (shown[name] ?? ![...AT_HAND, ...OF_COLUMNS].includes(name));
  return (
    <Section title={entry.title}>
      {series && entry.columns.length > 0 && <SeriesSetting entry={entry} />}
      <Fields path={["data"]} where={applies} fallbacks={settled} />
    </Section>
  );
}
