/** The words and times of an assignment, which can be changed after it is set. */
import { Button, Group, SimpleGrid, Stack, Switch, Text, Textarea, TextInput } from "@mantine/core";
import { useState } from "react";
import { api } from "../../api/client";
import type { Wire } from "../../api/types";
import { useAction } from "../../ui/action";
import { FormError } from "../parts";
import { ownZone, toInstant, toLocal } from "../times";
import { changeClassroom } from "./classroom";

/** Its times are as they are typed. */
export const NO_TERMS = {
  title: "",
  instructions: "",
  question: "",
  opens: "",
  due: "",
  free_play: true,
};
type Terms = typeof NO_TERMS;

interface Props {
  terms: Terms;
  onChange: (terms: Terms) => void;
}

const bound = ({ terms, onChange }: Props, name: Exclude<keyof Terms, "free_play">) => ({
  value: terms[name],
  onChange: ({ target }: { target: { value: string } }) =>
    onChange({ ...terms, [name]: target.value }),
});

export function TermsFields(props: Props & { title?: string; story?: string; opened?: boolean }) {
  const time = { type: "datetime-local", min: "2000-01-01T00:00", max: "2999-12-30T00:00" };
  return (
    <>
      <TextInput
        label="Title"
        maxLength={200}
        placeholder={props.title}
        {...bound(props, "title")}
      />
      <Textarea
        label="Instructions"
        rows={3}
        maxLength={5000}
        placeholder={props.story ?? "What should they try, or reach?"}
        {...bound(props, "instructions")}
      />
      <Textarea
        label="Question to answer in writing"
        rows={1}
        resize="vertical"
        maxLength={2000}
        placeholder="None"
        {...bound(props, "question")}
      />
      <div>
        <SimpleGrid cols={{ base: 1, xs: 2 }} verticalSpacing="sm">
          <TextInput label="Opens" {...time} disabled={props.opened} {...bound(props, "opens")} />
          <TextInput label="Due" {...time} {...bound(props, "due")} />
        </SimpleGrid>
        <Text size="xs" c="dimmed" mt={4}>
          In your time zone, {ownZone()}. Left empty, it opens now and lasts until you end it.
        </Text>
      </div>
    </>
  );
}

export function FreePlaySwitch({ terms, onChange }: Props) {
  return (
    <Switch
      label="Allow free play"
      description={
        terms.free_play
          ? "Students may leave the assignment. Only runs that keep its locks count."
          : "While it is open, students can train nothing that breaks its locks, lessons apart."
      }
      checked={terms.free_play}
      onChange={() => onChange({ ...terms, free_play: !terms.free_play })}
    />
  );
}

export function EditForm(props: { assignment: Wire["Assignment"]; onDone: () => void }) {
  const { id, title, instructions, question, free_play, status, lesson } = props.assignment;
  const before = { opens: toLocal(props.assignment.opens), due: toLocal(props.assignment.due) };
  const [terms, setTerms] = useState({ title, instructions, question, free_play, ...before });
  const { act, busy, error } = useAction(() => {
    // A time that wasn't touched isn't sent, since any due time to come reopens the assignment.
    const changed = (name: "opens" | "due") =>
      terms[name] === before[name] ? undefined : toInstant(terms[name]);
    const body = { ...terms, opens: changed("opens"), due: changed("due") };
    const request = { params: { path: { id } }, body };
    return changeClassroom(api.PATCH("/api/classroom/assignments/{id}", request)).then(
      props.onDone,
    );
  });
  return (
    <form onSubmit={act}>
      <Stack gap="sm">
        <TermsFields terms={terms} onChange={setTerms} opened={status !== "scheduled"} />
        {status === "closed" && <Text size="sm">A later due time opens it again.</Text>}
        {!lesson && <FreePlaySwitch terms={terms} onChange={setTerms} />}
        <FormError reason={error} />
        <Group justify="end">
          <Button variant="default" onClick={props.onDone}>
            Cancel
          </Button>
          <Button type="submit" loading={busy}>
            Save
          </Button>
        </Group>
      </Stack>
    </form>
  );
}
