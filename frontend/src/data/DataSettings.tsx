import { Popover, Stack, Text } from "@mantine/core";
import type { ReactElement } from "react";
import { dataset } from "../api/catalogue";
import { useDraft } from "../draft/store";
import { Fields, Section } from "../settings/Setting";
import { AugmentationPreview } from "../views/DataPreview";
import { OF_COLUMNS } from "./choosing";

/** The settings that the Data panel shows itself. */
export const AT_HAND = ["noise", "examples", "classes", "length", "validation"];

/** The rest of them, opened by the button given as the child. */
export function DataSettings({ children }: { children: ReactElement }) {
  const entry = dataset(useDraft(({ spec }) => spec.data.id));
  return (
    <Popover position="bottom-start" width={360} trapFocus returnFocus>
      <Popover.Target>{children}</Popover.Target>
      <Popover.Dropdown p="md">
        <Stack data-autofocus tabIndex={-1}>
          <Section title={entry?.title}>
            <Fields
              path={["data"]}
              where={(name) =>
                ![...AT_HAND, ...OF_COLUMNS].includes(name) && !!entry?.settings.includes(name)
              }
              fallbacks={entry?.defaults}
            />
          </Section>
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
