import {
  Button,
  Checkbox,
  Group,
  NativeSelect,
  SimpleGrid,
  Stack,
  Switch,
  Text,
  Textarea,
  TextInput,
} from "@mantine/core";
import { useState } from "react";
import { dataset } from "../../api/catalogue";
import { api } from "../../api/client";
import type { Spec, Wire } from "../../api/types";
import { useApi } from "../../api/queries";
import { useSpec } from "../../draft/store";
import { Dialog } from "../../ui/Dialog";
import { partsOf, passMark, titleOf } from "../lockable";
import { NOT_COMPARABLE } from "../marks";
import { FormError } from "../parts";
import { useAction } from "../../ui/action";
import { changeClassroom } from "./classroom";

/** Sets the net in the playground, or a challenge, for the whole class. */
export function AssignForm({ replaces, onClose }: { replaces?: string; onClose: () => void }) {
  const spec = useSpec();
  const challenges =
    useApi(["challenges"], () => api.GET("/api/challenges")).data?.challenges ?? [];
  const [chosen, setChosen] = useState("");
  const [title, setTitle] = useState("");
  const [instructions, setInstructions] = useState("");
  const [ticked, setTicked] = useState(["Data", "Seed"]);
  const [freePlay, setFreePlay] = useState(true);
  const challenge = challenges.find(({ id }) => id === chosen);
  const usualTitle = challenge?.title ?? dataset(spec.data.id)?.title ?? "";

  const { act, busy, error } = useAction(() => {
    const parts = partsOf(spec).filter((part) => ticked.includes(part.title));
    const locked = parts.flatMap((part) => part.paths);
    const free = ["data", "seed"].filter((path) => !locked.includes(path));
    const task = challenge
      ? { challenge: challenge.id, locked: [], free: [] }
      : { spec, locked, free };
    const body = { ...task, title: title.trim() || usualTitle, instructions, free_play: freePlay };
    return changeClassroom(api.PUT("/api/classroom/assignment", { body })).then(onClose);
  });

  return (
    <Dialog title="New assignment" width={640} onClose={onClose}>
      <form onSubmit={act}>
        <Stack gap="md">
          <SimpleGrid cols={{ base: 1, xs: 2 }}>
            <NativeSelect
              label="Students start from"
              data-autofocus
              value={chosen}
              onChange={({ target }) => setChosen(target.value)}
              data={[
                { value: "", label: "The net in my playground" },
                {
                  group: "A challenge",
                  items: challenges.map((one) => ({ value: one.id, label: one.title })),
                },
              ]}
            />
            <TextInput
              label="Title"
              maxLength={200}
              placeholder={usualTitle}
              value={title}
              onChange={({ target }) => setTitle(target.value)}
            />
          </SimpleGrid>
          <Textarea
            label="Instructions"
            rows={4}
            maxLength={5000}
            placeholder={
              challenge?.story.replaceAll("\n", " ") ?? "What should they try, or reach?"
            }
            value={instructions}
            onChange={({ target }) => setInstructions(target.value)}
          />
          {challenge ? (
            <Terms challenge={challenge} />
          ) : (
            <Locking spec={spec} ticked={ticked} onChange={setTicked} />
          )}
          <Switch
            label="Allow free play"
            description={
              freePlay
                ? "Students may leave the assignment. Only runs that keep its locks count."
                : "Until it ends, students can train nothing that breaks its locks, lessons apart."
            }
            checked={freePlay}
            onChange={() => setFreePlay(!freePlay)}
          />
          <FormError reason={error} />
          <Group justify="end" wrap="nowrap">
            {replaces && (
              <Text size="xs" c="dimmed" flex={1} lineClamp={2}>
                This ends “{replaces}”, and marks its runs as they stand.
              </Text>
            )}
            <Button type="submit" loading={busy}>
              Assign to the class
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}

function Locking(props: { spec: Spec; ticked: string[]; onChange: (ticked: string[]) => void }) {
  return (
    <Checkbox.Group label="Lock" value={props.ticked} onChange={props.onChange}>
      <SimpleGrid cols={{ base: 2, xs: 3 }} mt={8} verticalSpacing="sm">
        {partsOf(props.spec).map(({ title, value }) => (
          <Checkbox
            key={title}
            value={title}
            label={title}
            description={
              <Text span inherit lineClamp={2} mt={-3}>
                {value}
              </Text>
            }
          />
        ))}
      </SimpleGrid>
      <Text size="xs" c="dimmed" mt="xs" role="status">
        {!props.ticked.includes("Data") && `${NOT_COMPARABLE} `}
        {!props.ticked.includes("Seed") &&
          "With a free seed, the best of many attempts is partly luck."}
      </Text>
    </Checkbox.Group>
  );
}

function Terms({ challenge }: { challenge: Wire["ChallengeEntry"] }) {
  const free = challenge.may_change.map((path) => titleOf(challenge.spec, path));
  return (
    <Text size="sm">
      Students may change only: <b>{free.join(", ")}</b>.
      <br />
      They pass with {passMark(challenge.goals)}.
    </Text>
  );
}
