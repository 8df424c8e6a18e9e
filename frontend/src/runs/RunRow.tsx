import { Anchor, Checkbox, Group, Table, Text, TextInput } from "@mantine/core";
import { IconPencil } from "@tabler/icons-react";
import { useState } from "react";
import { answer, api, ofRun } from "../api/client";
import { refetch } from "../api/queries";
import type { Run } from "../api/types";
import { metricWording } from "../charts/measures";
import { Thumbnail } from "../data/Thumbnail";
import { currentSpec } from "../draft/store";
import { linkToRun } from "../session/address";
import { useSession } from "../session/store";
import { fieldAt } from "../settings/schema";
import { count, figure } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { report } from "../ui/report";
import { DeleteButton } from "./DeleteButton";
import { recipe, runName, started } from "./names";
import classes from "./runs.module.css";

interface Props {
  run: Run;
  ticked: boolean;
  onTick: (ticked: boolean) => void;
}

export function RunRow({ run, ticked, onTick }: Props) {
  const [renaming, setRenaming] = useState(false);
  const { id, spec } = run;
  const name = runName(run);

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
    if (useSession.getState().previous?.id === id) useSession.setState({ previous: null });
    onTick(false);
    await refetch("runs");
  }

  return (
    <Table.Tr>
      <Table.Td>
        <div className={classes.run}>
          <Checkbox
            styles={{ input: { borderColor: ticked ? undefined : "var(--wire)" } }}
            size="xs"
            aria-label={`Compare ${name}`}
            checked={ticked}
            onChange={() => onTick(!ticked)}
          />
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
        <Group gap={2} justify="flex-end" wrap="nowrap">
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
