import { Anchor, Checkbox, Group, Table, Text, TextInput } from "@mantine/core";
import { IconNote, IconPencil, IconStar, IconStarFilled } from "@tabler/icons-react";
import { useState } from "react";
import { answer, api, ofRun } from "../api/client";
import { refetch } from "../api/queries";
import type { Run } from "../api/types";
import { metricWording } from "../charts/measures";
import { Thumbnail } from "../data/Thumbnail";
import { currentSpec } from "../draft/store";
import { linkToRun } from "../session/address";
import { fieldAt } from "../settings/schema";
import { useAction } from "../ui/action";
import { count, figure } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { report } from "../ui/report";
import { DeleteButton } from "./DeleteButton";
import { recipe, runName, started } from "./names";
import { annotate, useUnsavedNotes } from "./Note";
import classes from "./runs.module.css";
import { forgetRuns } from "./Ticked";

interface Ticking {
  ticked: boolean;
  onTick: (ticked: boolean) => void;
}

export function Tick({ label, ticked, onTick }: Ticking & { label: string }) {
  return (
    <Checkbox
      styles={{ input: { borderColor: ticked ? undefined : "var(--wire)" } }}
      size="xs"
      aria-label={label}
      checked={ticked}
      onChange={() => onTick(!ticked)}
    />
  );
}

export function RunRow({
  run,
  ticked,
  onTick,
  onNote,
}: Ticking & { run: Run; onNote: () => void }) {
  const [renaming, setRenaming] = useState(false);
  const { id, spec } = run;
  const name = runName(run);
  const unsaved = useUnsavedNotes((notes) => notes[id]);
  const star = useAction(
    () => annotate(id, { starred: !run.starred }),
    "The star can't be changed",
  );

  function rename(wanted: string) {
    setRenaming(false);
    if (wanted === name) return;
    answer(api.PATCH("/api/runs/{id}", { ...ofRun(id), body: { name: wanted } })).then(
      () => refetch("runs"),
      (error) => report("The run can't be renamed", error),
    );
  }

  async function remove() {
    await answer(api.DELETE("/api/runs/{id}", ofRun(id)));
    onTick(false);
    await forgetRuns([id]);
  }

  return (
    <Table.Tr>
      <Table.Td>
        <div className={classes.run}>
          <Tick label={`Select ${name}`} {...{ ticked, onTick }} />
          <span className={classes.emblem}>
            <Thumbnail id={spec.data.id} />
          </span>
          <div>
            {renaming ? (
              <NameInput name={name} onDone={rename} />
            ) : (
              <Anchor href={linkToRun(id)} fw={550} size="sm" display="block" truncate>
                {name}
              </Anchor>
            )}
            <Text size="xs" c="dimmed" truncate title={recipe(spec, run.changes)}>
              {recipe(spec, run.changes)}
            </Text>
            {(unsaved ?? run.note) && (
              <Text size="xs" lineClamp={2} className={classes.note}>
                {unsaved && <b>Not saved yet: </b>}
                <bdi>{unsaved?.note ?? run.note}</bdi>
              </Text>
            )}
          </div>
        </div>
      </Table.Td>
      <Table.Td className={classes.status} data-status={run.status} visibleFrom="sm">
        {run.status}
      </Table.Td>
      <Table.Td ta="right" visibleFrom="sm">
        {count(run.step)}
      </Table.Td>
      <Table.Td ta="right" visibleFrom="sm">
        {figure(run.validation?.cost)}
      </Table.Td>
      <Table.Td ta="right">
        {metricWording(run.metric).format(run.validation?.accuracy)}
        <Text
          size="xs"
          c="dimmed"
          className={classes.status}
          data-status={run.status}
          hiddenFrom="sm"
        >
          {run.status}
        </Text>
      </Table.Td>
      <Table.Td ta="right" visibleFrom="md" c="dimmed">
        {started.format(new Date(run.created))}
      </Table.Td>
      <Table.Td>
        <Group gap={2} justify="flex-end">
          <IconButton
            label="Star"
            icon={run.starred ? IconStarFilled : IconStar}
            c={run.starred ? "var(--accent)" : undefined}
            aria-pressed={run.starred}
            onClick={star.act}
          />
          <IconButton label="Note" icon={IconNote} onClick={onNote} />
          <IconButton label="Rename" icon={IconPencil} onClick={() => setRenaming(true)} />
          <DeleteButton what="The run" remove={remove} />
        </Group>
      </Table.Td>
    </Table.Tr>
  );
}

function NameInput({ name, onDone }: { name: string; onDone: (name: string) => void }) {
  return (
    <TextInput
      autoFocus
      size="xs"
      maw={320}
      aria-label="Name"
      maxLength={fieldAt(currentSpec(), ["name"]).maxLength}
      defaultValue={name}
      onFocus={({ target }) => target.select()}
      onBlur={({ target }) => onDone(target.value.trim())}
      onKeyDown={(event) => {
        if (event.key !== "Enter" && event.key !== "Escape") return;
        event.preventDefault();
        if (event.key === "Escape") event.currentTarget.value = name;
        // Leaving the field saves it, and the keyboard stays in this row.
        event.currentTarget.closest("tr")?.querySelector("button")?.focus();
      }}
    />
  );
}
