/** Starting a new run from the weights of the one on show. */
import { Anchor, Group, Text } from "@mantine/core";
import { IconSeedling, IconX } from "@tabler/icons-react";
import type { LayerSummary } from "../api/types";
import { useChecked } from "../draft/check";
import { useLockAt } from "../draft/locks";
import { currentSpec, load, useDraft } from "../draft/store";
import { linkToRun } from "../session/address";
import { useSession } from "../session/store";
import { IconButton } from "../ui/IconButton";

const list = new Intl.ListFormat("en");

function startFrom(run: string | null): void {
  load({ ...currentSpec(), name: "", start: run ? { run } : null }, { keepLocks: true });
}

/** The id of the run on show, if it has learned something that a new one may start from. */
export function useSource(): string | undefined {
  const id = useSession(
    ({ run }) => !!run?.step && !["failed", "diverged"].includes(run.status) && run.id,
  );
  return useLockAt(["start"]) || !id ? undefined : id;
}

export function StartFromThisRun() {
  const id = useSource();
  if (!id) return null;
  return (
    <IconButton label="Start from this run" icon={IconSeedling} onClick={() => startFrom(id)} />
  );
}

const isKept = (layer: LayerSummary, names: string[]): boolean =>
  !layer.parameters ||
  ((names.includes(layer.name) || !!layer.children?.some(({ parameters }) => parameters)) &&
    (layer.children ?? []).every((child) => isKept(child, names)));

/** A block that is kept whole stands for all the layers within it. */
function inBrief(names: string[], layers: LayerSummary[]): string[] {
  const whole = layers.filter((layer) => isKept(layer, names)).map(({ name }) => name);
  return [...new Set(names.map((name) => whole.find((one) => name.startsWith(`${one}.`)) ?? name))];
}

/** Which layers keep their weights. A run knows that itself, even once its source is gone. */
export function Inherited() {
  const source = useDraft(({ spec }) => spec.start?.run);
  const blueprint = useChecked((checked) => checked.blueprint);
  const ofRun = useSession(({ run }) => run?.spec.start?.run === source && run?.inherited);
  const locked = useLockAt(["start"]);
  if (!source || !blueprint) return null;
  const names = ofRun || blueprint.inherited;
  const layers = names && inBrief(names, blueprint.layers);
  const link = (
    <Anchor href={linkToRun(source)} inherit>
      an earlier run
    </Anchor>
  );
  const other = source.startsWith("lesson:") ? "the lesson’s pretrained net" : link;
  const from = blueprint.inherited ? other : "a run that has since gone";
  return (
    <Group gap={6} px={12} wrap="nowrap" role="note">
      <IconSeedling size={14} color="var(--accent)" style={{ flex: "none" }} aria-hidden />
      <Text size="xs" c="dimmed" lineClamp={2}>
        {!layers && "The run to start from has gone."}
        {layers?.length === 0 && <>No layer has the same place and shape as in {from}.</>}
        {!!layers?.length && (
          <>
            {layers.length > 1 ? "Layers" : "Layer"} {list.format(layers)}{" "}
            {layers.length > 1 ? "keep their" : "keeps its"} weights from {from}.
          </>
        )}
      </Text>
      {!locked && (
        <IconButton
          label="Start from random weights"
          icon={IconX}
          iconSize={13}
          size={20}
          onClick={() => startFrom(null)}
        />
      )}
    </Group>
  );
}
