import { Button, Group, Stack, Table, Text, Textarea, TextInput } from "@mantine/core";
import { useState } from "react";
import { answer, api } from "../../api/client";
import { refetch, useApi } from "../../api/queries";
import type { Wire } from "../../api/types";
import { runName } from "../../runs/names";
import { isActive, useSession } from "../../session/store";
import { useAction } from "../../ui/action";
import { Dialog } from "../../ui/Dialog";
import { count, plural } from "../../ui/format";
import classes from "../classroom.module.css";
import { refreshMe } from "../identity";
import { accuracyText } from "../marks";
import { ActionRow, FormError } from "../parts";
import { timing } from "../times";
import { useAnswer } from "./answers";
import { isOpen } from "./assignment";

type Mine = Wire["MyAssignment"];

/** The written answer, and submissions to the secret test. */
export function HandIn({ mine, onClose }: { mine: Mine; onClose: () => void }) {
  const { title, question, secret_test } = mine.assignment;
  return (
    <Dialog title={`Hand in: ${title}`} width={560} onClose={onClose}>
      <Stack gap="md">
        <Text size="xs" c="dimmed">
          {timing(mine.assignment)}
        </Text>
        {question && <Answer {...mine} />}
        {secret_test && <Submissions mine={mine} limit={secret_test.submissions} />}
        {secret_test?.leaderboard && <Leaderboard {...mine} />}
      </Stack>
    </Dialog>
  );
}

function Answer(mine: Mine) {
  const { text, isSaved, refusal, write, insist, discard } = useAnswer(mine);
  const state = isSaved ? text && "Saved. Your instructor can read it." : "Saving…";
  return (
    <Stack gap={6}>
      <Textarea
        label={mine.assignment.question}
        classNames={{ label: classes.written }}
        rows={7}
        maxLength={20_000}
        resize="vertical"
        readOnly={!isOpen(mine)}
        value={text}
        onChange={({ target }) => write(target.value)}
      />
      {refusal ? (
        <>
          <FormError reason={`This text isn’t saved. ${refusal}`} />
          <Group gap="xs">
            {isOpen(mine) && (
              <Button size="xs" variant="default" onClick={insist}>
                Save this text
              </Button>
            )}
            <Button size="xs" variant="default" onClick={discard}>
              Go back to the saved one
            </Button>
          </Group>
        </>
      ) : (
        <Text size="xs" c="dimmed" role="status">
          {state || (isOpen(mine) && "Your answer is saved as you type.")}
        </Text>
      )}
    </Stack>
  );
}

function Submissions({ mine, limit }: { mine: Mine; limit: number }) {
  const run = useSession((session) => session.run);
  const { assignment, hand_in, grade } = mine;
  const left = limit - hand_in.submissions.length;
  const ready = run && run.step > 0 && !isActive(run) ? run : null;
  const isIn = hand_in.submissions.some((one) => one.run === run?.id && one.step === run.step);
  const { act, busy, error } = useAction(async () => {
    if (!ready) return;
    const request = { params: { path: { id: assignment.id } }, body: { run: ready.id } };
    await answer(api.POST("/api/classroom/me/assignments/{id}/submissions", request));
    await Promise.all([refreshMe(), refetch("leaderboard")]);
  });
  const advice = isIn
    ? "The net in your playground has been submitted."
    : ready
      ? `Your playground has “${runName(ready)}”, at step ${count(ready.step)}.`
      : "Train a net in the playground, and pause it or let it finish.";
  return (
    <Stack gap="xs">
      <h3 className={classes.heading}>Secret test</h3>
      {isOpen(mine) && (
        <ActionRow text={`${plural(left, "submission")} left. ${left ? advice : ""}`}>
          <Button size="xs" disabled={!ready || isIn || !left} aria-busy={busy} onClick={act}>
            Submit this net
          </Button>
        </ActionRow>
      )}
      <FormError reason={error} />
      <ol className={classes.list} aria-label="Submissions" aria-live="polite">
        {hand_in.submissions.map(({ run, name, step, score }) => (
          <li key={`${run} ${step}`}>
            <div>
              {name}, at step {count(step)}
            </div>
            <b>{accuracyText(score, grade.metric)}</b>
          </li>
        ))}
      </ol>
    </Stack>
  );
}

function Leaderboard({ assignment, hand_in, grade }: Mine) {
  const params = { path: { id: assignment.id } };
  const [nickname, setNickname] = useState(hand_in.nickname);
  const { data: rows } = useApi(
    ["leaderboard", assignment.id],
    (signal) => api.GET("/api/classroom/me/assignments/{id}/leaderboard", { params, signal }),
    { refetchInterval: 5000 },
  );
  const { act, error } = useAction(async () => {
    const request = { params, body: { nickname } };
    await answer(api.PUT("/api/classroom/me/assignments/{id}/nickname", request));
    await Promise.all([refreshMe(), refetch("leaderboard")]);
  });
  return (
    <Stack gap="xs">
      <h3 className={classes.heading}>Leaderboard</h3>
      <form onSubmit={act}>
        <Group align="end" gap="xs" wrap="nowrap">
          <TextInput
            flex={1}
            label="Appear as"
            description="Any name you like. With none, you aren’t listed."
            maxLength={30}
            value={nickname}
            onChange={({ target }) => setNickname(target.value)}
          />
          <Button type="submit" variant="default">
            Save the name
          </Button>
        </Group>
      </form>
      <FormError reason={error} />
      {!!rows?.length && (
        <Table aria-label="Leaderboard" verticalSpacing={4}>
          <Table.Thead>
            <Table.Tr>
              <Table.Th w={60}>Rank</Table.Th>
              <Table.Th>Name</Table.Th>
              <Table.Th ta="right">Best score</Table.Th>
            </Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {rows.map(({ rank, nickname, score }) => (
              <Table.Tr key={nickname} fw={nickname === hand_in.nickname ? 650 : undefined}>
                <Table.Td>{rank}</Table.Td>
                <Table.Td>{nickname}</Table.Td>
                <Table.Td ta="right">{accuracyText(score, grade.metric)}</Table.Td>
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      )}
    </Stack>
  );
}
