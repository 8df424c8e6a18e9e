import { Button, EmptyState, NativeSelect } from "@mantine/core";
import { IconEye, IconEyeOff } from "@tabler/icons-react";
import { useEffect } from "react";
import { answer, api, ofRun } from "../../api/client";
import type { Run } from "../../api/types";
import { useRefreshed } from "../../compare/useRefreshed";
import { useSpec } from "../../draft/store";
import { openInPlayground } from "../../lessons/parts";
import { runName, started } from "../../runs/names";
import { useSession } from "../../session/store";
import { stopWatching, watch } from "../../session/watching";
import { Playground } from "../../shell/Playground";
import { Awaited } from "../../ui/Awaited";
import { Strip } from "../Strip";
import { linkToRun, loadRoom, useRoom } from "./room";

const REFRESH_MS = 2000;

async function fetchRun(id: string): Promise<{ run: Run; name: string; others: Run[] }> {
  const run = await answer(api.GET("/api/runs/{id}", ofRun(id)));
  const nameOf = () => {
    const { students = [], removed = [] } = useRoom.getState() ?? {};
    return [...students, ...removed].find((one) => one.id === run.owner)?.name;
  };
  if (!nameOf()) await loadRoom();
  const name = nameOf();
  if (!name) throw new Error("It is no student’s.");
  const { runs } = await answer(
    api.GET("/api/runs", { params: { query: { student: run.owner } } }),
  );
  return { run, name, others: runs };
}

/** A student's run in the playground, to look at and never to steer. */
export function StudentRun({ id }: { id: string }) {
  const { value, error } = useRefreshed(
    id,
    () => fetchRun(id),
    () => true,
    REFRESH_MS,
  );
  const onShow = useSession(({ run, setAside }) => !!setAside && run?.id === id);
  useEffect(() => () => void stopWatching(), []);
  useEffect(() => {
    if (value) void watch(value.run, `This is ${value.name}’s run, which you are only watching.`);
  }, [value]);
  if (error) {
    return (
      <EmptyState
        m="auto"
        icon={<IconEyeOff />}
        variant="light"
        title="That run can’t be shown"
        description={error}
      >
        <EmptyState.Actions>
          <Back />
        </EmptyState.Actions>
      </EmptyState>
    );
  }
  if (!value || !onShow) return <Awaited height={320} />;
  return <Playground strip={<WatchingStrip {...value} />} />;
}

const Back = () => (
  <Button component="a" href="#/class" size="compact-sm">
    Back to the class
  </Button>
);

function WatchingStrip({ run, name, others }: Awaited<ReturnType<typeof fetchRun>>) {
  const spec = useSpec();
  const listed = others.some(({ id }) => id === run.id);
  const label = (one: Run) =>
    `${runName(one)}, ${started.format(new Date(one.created))}, ${one.status}`;
  const newer = listed && others[0]?.id !== run.id ? " They have a newer one." : "";
  return (
    <Strip
      label="Watching"
      icon={IconEye}
      title={`${name}’s run`}
      note={`You are only watching: nothing here changes it.${newer}`}
    >
      <NativeSelect
        size="xs"
        maw={{ sm: 280 }}
        aria-label={`${name}’s runs`}
        data={(listed ? others : [run, ...others]).map((one) => ({
          value: one.id,
          label: label(one),
        }))}
        value={run.id}
        onChange={({ target }) => location.replace(linkToRun(target.value))}
      />
      <Button
        size="compact-sm"
        variant="default"
        onClick={() => void stopWatching().then(() => openInPlayground({ ...spec, name: "" }))}
      >
        Try a copy
      </Button>
      <Back />
    </Strip>
  );
}
