import { Button, Group, NativeSelect, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { useCatalogue } from "../../api/catalogue";
import type { Dataset } from "../../api/types";
import { useMe } from "../../classroom/identity";
import { ShareSwitch } from "../../classroom/instructor/Sharing";
import { useDraft } from "../../draft/store";
import { count } from "../../ui/format";
import { report } from "../../ui/report";
import { readAgain, remove } from "./actions";
import { Columns, Question } from "./Columns";
import classes from "./own.module.css";
import { change } from "./roles";
import { show, useOwn } from "./store";

/** What became of an upload, and how the draft uses it. */
export function Review({ entry }: { entry: Dataset }) {
  const atHand = useOwn(({ last }) => last?.id === entry.id);
  const borrowed = useCatalogue((catalogue) => catalogue.borrowed?.id === entry.id);
  const lent = useMe(({ student, shared }) => !!student && shared.includes(entry.id));
  const alternatives = atHand ? entry.alternatives.filter(({ preview }) => !preview) : [];
  const asked = Object.values(entry.guesses);
  return (
    <Stack gap="sm">
      <Text size="sm" lineClamp={3}>
        {entry.description}{" "}
        {entry.kind === "image" &&
          entry.classes.length > 1 &&
          `The classes are ${entry.classes.join(", ")}.`}
      </Text>
      {atHand && <Encodings />}
      <Notes title="How it was read" notes={entry.notes.filter((note) => !asked.includes(note))} />
      <Group gap="xs" className={classes.offers}>
        <Markers entry={entry} />
        {alternatives.map((one) => (
          <Button key={one.label} variant="default" size="xs" onClick={() => void readAgain(one)}>
            {one.label}
          </Button>
        ))}
      </Group>
      {entry.columns.length > 0 && <Columns entry={entry} />}
      {!borrowed && <ShareSwitch id={entry.id} label="Share with the class" />}
      <Closing deletable={!borrowed && !lent} id={entry.id} />
    </Stack>
  );
}

export function Notes({ title, notes }: { title: string; notes: readonly string[] }) {
  if (!notes.length) return null;
  return (
    <div className={classes.notes} role="group" aria-label={title} tabIndex={0}>
      <b>{title}</b>
      <ul>
        {notes.map((note) => (
          <li key={note}>{note}</li>
        ))}
      </ul>
    </div>
  );
}

/** Only a reader can tell which encoding gives the right letters. */
function Encodings() {
  const last = useOwn((own) => own.last);
  if (!last?.encodings.length) return null;
  return (
    <Question text="Which of these has the right letters?">
      <NativeSelect
        aria-label="Encoding"
        flex="2 1 300px"
        value={last.choices.encoding ?? undefined}
        onChange={(event) => void readAgain(last.encodings[event.target.selectedIndex]!)}
        data={last.encodings.map(({ choices, preview }) => ({
          value: choices.encoding ?? "",
          label: `${preview} (${choices.encoding})`,
        }))}
      />
    </Question>
  );
}

/** One question for each number that seems to mean “missing”. */
function Markers({ entry }: { entry: Dataset }) {
  const missing = useDraft(({ spec }) => spec.data.missing) ?? {};
  const markers = new Set(entry.columns.flatMap(({ marker }) => marker ?? []));
  return [...markers].map((marker) => {
    const names = entry.columns.filter((one) => one.marker === marker).map(({ name }) => name);
    const confirmed = names.every((name) => missing[name] === marker);
    const others = Object.entries(missing).filter(([name]) => !names.includes(name));
    const next = [...others, ...(confirmed ? [] : names.map((name) => [name, marker] as const))];
    return (
      <Button
        key={marker}
        variant={confirmed ? "default" : "light"}
        size="xs"
        onClick={() => change({ missing: next.length ? Object.fromEntries(next) : null })}
      >
        {confirmed ? `Keep ${count(marker)} as a number` : `Treat ${count(marker)} as missing`}
      </Button>
    );
  });
}

/** Deleting asks once, and again if runs depend on the data. */
function Closing({ id, deletable }: { id: string; deletable: boolean }) {
  const [asked, setAsked] = useState<{ question: string; force: boolean } | null>(null);

  async function confirm(force: boolean) {
    const objection = await remove(id, force);
    if (objection) setAsked({ question: objection, force: true });
    else show(null);
  }

  return (
    <div className={classes.closing}>
      <p role="alert">{asked?.question}</p>
      {asked && (
        <Button
          color="red.9"
          onClick={() =>
            void confirm(asked.force).catch((error) => report("It can't be deleted", error))
          }
        >
          {asked.force ? "Delete anyway" : "Yes, delete"}
        </Button>
      )}
      {deletable && (
        <Button
          variant="default"
          onClick={() => setAsked(asked ? null : { question: "Delete it for good?", force: false })}
        >
          {asked ? "Keep it" : "Delete"}
        </Button>
      )}
      {!asked && <Button onClick={() => show(null)}>Done</Button>}
    </div>
  );
}
