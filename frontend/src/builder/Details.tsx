import { Button, Flex, Group, Stack, Text } from "@mantine/core";
import {
  IconArrowLeft,
  IconArrowRight,
  IconChartHistogram,
  IconCopy,
  IconStack2,
  IconTrash,
} from "@tabler/icons-react";
import type { LayerSummary } from "../api/types";
import { useInspected } from "../charts/store";
import { useLockAt } from "../draft/locks";
import { useSpec } from "../draft/store";
import { Explanation } from "../settings/Help";
import { getAt, type Path } from "../settings/paths";
import { choices, describe, fieldAt, groupAt } from "../settings/schema";
import { Fields, Section } from "../settings/Setting";
import { count, shape } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { duplicate, nudge, openUp, remove, useBuilder } from "./actions";
import { ActivationCurve } from "./ActivationCurve";
import { Blocks } from "./Blocks";
import { useSource } from "./Start";
import { netOf, nudged } from "./tree";

/** A layer in full: its settings, what it computes, and how its shape comes about. */
export function Details({ path, summary }: { path: Path; summary: LayerSummary | undefined }) {
  const spec = useSpec();
  const locked = useLockAt(netOf(path));
  const source = useSource();
  const about = describe(groupAt(spec, path));
  const activation = String(getAt(spec, [...path, "activation"]));
  const explained =
    activation !== "auto" && choices(fieldAt(spec, [...path, "activation"])).get(activation);
  const parts = summary?.opens_into;
  const facts = summary && (
    <>
      <Facts summary={summary} />
      {summary.children?.[0]?.title && <Blocks layers={summary.children} />}
      {parts && !locked && (
        <Button
          variant="light"
          size="xs"
          leftSection={<IconStack2 size={15} aria-hidden />}
          onClick={() => openUp(path, parts, source)}
        >
          Open into its layers
        </Button>
      )}
      <Button
        variant="light"
        size="xs"
        leftSection={<IconChartHistogram size={15} aria-hidden />}
        disabled={summary.parameters > 0 && !summary.trainable}
        onClick={() => inspect(summary.name)}
      >
        Histograms through time
      </Button>
    </>
  );
  return (
    <Flex gap="lg" direction={{ base: "column", sm: "row" }} data-autofocus tabIndex={-1}>
      <Stack gap={8} w={310} maw="100%">
        <Group gap={0}>
          <Text fw={600} flex={1}>
            {about.title}
          </Text>
          {path[0] !== "output" && !locked && <Arrangement path={path} />}
        </Group>
        <Explanation about={about} />
        <Section>
          <Fields path={path} />
        </Section>
        {!explained && facts}
      </Stack>
      {explained && (
        <Stack gap={8} w={{ base: 310, sm: 290 }} maw="100%" pt={6}>
          <Explanation about={explained} named />
          <ActivationCurve name={activation} />
          {facts}
        </Stack>
      )}
    </Flex>
  );
}

function inspect(layer: string): void {
  useBuilder.setState({ opened: null });
  useInspected.setState({ layer });
}

function Arrangement({ path }: { path: Path }) {
  const spec = useSpec();
  return (
    <>
      <IconButton
        label="Move earlier"
        shortcut="Shift+←"
        icon={IconArrowLeft}
        disabled={!nudged(spec, path, -1)}
        onClick={() => nudge(path, -1)}
      />
      <IconButton
        label="Move later"
        shortcut="Shift+→"
        icon={IconArrowRight}
        disabled={!nudged(spec, path, 1)}
        onClick={() => nudge(path, 1)}
      />
      <IconButton label="Duplicate" icon={IconCopy} onClick={() => duplicate(path)} />
      <IconButton label="Remove" shortcut="Delete" icon={IconTrash} onClick={() => remove(path)} />
    </>
  );
}

function Facts({ summary }: { summary: LayerSummary }) {
  const field = summary.receptive_field;
  const facts = [
    ["Output shape", shape(summary.shape)],
    ["Worked out", summary.working?.replaceAll(" = ", "\n= ")],
    ["Receptive field", field && `${field}×${field} input pixels`],
    ["Parameters", count(summary.parameters)],
  ];
  return (
    <Stack
      component="dl"
      gap={3}
      m={0}
      pt={8}
      fz="xs"
      style={{ borderTop: "1px solid var(--line)" }}
    >
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <Flex key={name}>
            <Text component="dt" inherit c="dimmed" flex="0 0 36%">
              {name}
            </Text>
            <Text component="dd" inherit style={{ whiteSpace: "pre-line" }}>
              {value}
            </Text>
          </Flex>
        ))}
    </Stack>
  );
}
