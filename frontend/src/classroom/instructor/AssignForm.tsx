import {
  Button,
  Checkbox,
  Group,
  NativeSelect,
  NumberInput,
  SimpleGrid,
  Stack,
  Switch,
  Text,
} from "@mantine/core";
import { useState } from "react";
import { dataset, loadDatasets } from "../../api/catalogue";
import { api } from "../../api/client";
import type { Spec, Wire } from "../../api/types";
import { useApi } from "../../api/queries";
import { useSpec } from "../../draft/store";
import { Dialog } from "../../ui/Dialog";
import { partsOf, passMark, titleOf } from "../lockable";
import { NOT_COMPARABLE } from "../marks";
import { FormError } from "../parts";
import { useAction } from "../../ui/action";
import { toInstant } from "../times";
import { changeClassroom } from "./classroom";
import { FreePlaySwitch, NO_TERMS, TermsFields } from "./TermsFields";

type Typed = number | string;

const NO_GOALS: Record<"score" | "parameters", Typed> = { score: "", parameters: "" };

/** Sets the net in the playground, a challenge or a lesson for the whole class. */
export function AssignForm({ onClose }: { onClose: () => void }) {
  const spec = useSpec();
  const challenges =
    useApi(["challenges"], () => api.GET("/api/challenges")).data?.challenges ?? [];
  const lessons = useApi(["lessons"], () => api.GET("/api/lessons")).data?.lessons ?? [];
  const [chosen, setChosen] = useState("");
  const [terms, setTerms] = useState(NO_TERMS);
  const [ticked, setTicked] = useState(["Data", "Seed"]);
  const [goals, setGoals] = useState(NO_GOALS);
  const [test, setTest] = useState<SecretTest | null>(null);
  const challenge = challenges.find(({ id }) => id === chosen);
  const lesson = lessons.find(({ id }) => `lesson/${id}` === chosen);
  const usualTitle = (lesson ?? challenge ?? dataset(spec.data.id))?.title ?? "";

  function task() {
    if (lesson) return { lesson: lesson.id, free_play: true };
    const secret_test = test && { ...test, submissions: Number(test.submissions) };
    if (challenge) return { challenge: challenge.id, secret_test };
    const parts = partsOf(spec).filter((part) => ticked.includes(part.title));
    const locked = parts.flatMap((part) => part.paths);
    const free = ["data", "seed"].filter((path) => !locked.includes(path));
    const wanted = [
      goals.score === "" ? [] : { measure: "validation_accuracy", at_least: +goals.score / 100 },
      goals.parameters === "" ? [] : { measure: "parameters", under: +goals.parameters },
    ];
    return { spec, locked, free, goals: wanted.flat(), secret_test };
  }

  const { act, busy, error } = useAction(async () => {
    const times = { opens: toInstant(terms.opens), due: toInstant(terms.due) };
    const title = terms.title.trim() || usualTitle;
    const body = { locked: [], free: [], goals: [], ...terms, ...times, title, ...task() };
    await changeClassroom(api.POST("/api/classroom/assignments", { body }));
    onClose();
    if (test) await loadDatasets(); // a secret test may have made an upload for the students
  });

  return (
    <Dialog title="New assignment" width={lesson ? 560 : 980} onClose={onClose}>
      <form onSubmit={act}>
        <Stack gap="md">
          <SimpleGrid cols={{ base: 1, md: lesson ? 1 : 2 }} spacing="xl" verticalSpacing="md">
            <Stack gap="sm">
              <NativeSelect
                label="Students start from"
                data-autofocus
                value={chosen}
                onChange={({ target }) => setChosen(target.value)}
                data={[
                  { value: "", label: "The net in my playground" },
                  {
                    group: "A challenge",
                    items: challenges.map(({ id, title }) => ({ value: id, label: title })),
                  },
                  {
                    group: "A lesson",
                    items: lessons.map((one) => ({ value: `lesson/${one.id}`, label: one.title })),
                  },
                ]}
              />
              <TermsFields
                terms={terms}
                onChange={setTerms}
                title={usualTitle}
                story={challenge?.story.replaceAll("\n", " ")}
              />
            </Stack>
            {!lesson && (
              <Stack gap="md">
                {challenge ? (
                  <Terms challenge={challenge} />
                ) : (
                  <>
                    <Locking spec={spec} ticked={ticked} onChange={setTicked} />
                    <Goals goals={goals} onChange={setGoals} />
                  </>
                )}
                <FreePlaySwitch terms={terms} onChange={setTerms} />
                <Testing test={test} onChange={setTest} />
              </Stack>
            )}
          </SimpleGrid>
          <FormError reason={error} />
          <Group justify="end">
            <Button type="submit" loading={busy}>
              Assign to the class
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}

function Goals(props: { goals: typeof NO_GOALS; onChange: (goals: typeof NO_GOALS) => void }) {
  const { goals, onChange } = props;
  const look = { placeholder: "No goal", hideControls: true, allowNegative: false };
  return (
    <SimpleGrid cols={2} style={{ alignItems: "end" }}>
      <NumberInput
        {...look}
        label="To pass: accuracy or R² of at least"
        suffix="%"
        max={100}
        value={goals.score}
        onChange={(score) => onChange({ ...goals, score })}
      />
      <NumberInput
        {...look}
        label="To pass: fewer parameters than"
        allowDecimal={false}
        value={goals.parameters}
        onChange={(parameters) => onChange({ ...goals, parameters })}
      />
    </SimpleGrid>
  );
}

interface SecretTest {
  submissions: Typed;
  leaderboard: boolean;
}

function Testing(props: { test: SecretTest | null; onChange: (test: SecretTest | null) => void }) {
  const { test, onChange } = props;
  return (
    <>
      <Switch
        label="Mark on a secret test set"
        description="For generated 2-D points, or an upload that you have never shared."
        checked={!!test}
        onChange={() => onChange(test ? null : { submissions: 3, leaderboard: false })}
      />
      {test && (
        <SimpleGrid cols={2} style={{ alignItems: "end" }}>
          <NumberInput
            label="Submissions for each student"
            required
            withAsterisk={false}
            hideControls
            allowDecimal={false}
            min={1}
            max={100}
            value={test.submissions}
            onChange={(submissions) => onChange({ ...test, submissions })}
          />
          <Checkbox
            label="Show a leaderboard"
            description="Under names that they choose"
            checked={test.leaderboard}
            onChange={() => onChange({ ...test, leaderboard: !test.leaderboard })}
          />
        </SimpleGrid>
      )}
    </>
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
