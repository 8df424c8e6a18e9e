import { Button, EmptyState, NativeSelect } from "@mantine/core";
import { IconEye, IconEyeOff } from "@tabler/icons-react";
import { useEffect } from "react";
import { api, hasStatus, ofRun } from "../../api/client";
import { useApi } from "../../api/queries";
import type { Run } from "../../api/types";
import { useSpec } from "../../draft/store";
import { openInPlayground } from "../../lessons/parts";
import { runName, started } from "../../runs/names";
import { useSession } from "../../session/store";
import { stopWatching, watch } from "../../session/watching";
import { Playground } from "../../shell/Playground";
import { Awaited } from "../../ui/Awaited";
import { Strip } from "../parts";
import { linkToRun, useClassroom } from "./classroom";

const POLLED = { refetchInterval: 2000, gcTime: 0 };

/** A student's run in the playground, to look at and never to steer. */
export function StudentRun({ id }: { id: string }) {
  const { data: run, error } = useApi(
    ["student's run", id],
    () => api.GET("/api/runs/{id}", ofRun(id)),
    POLLED,
  );
  const { students = [], removed = [] } = useClassroom().data ?? {};
  const name = [...students, ...removed].find((one) => one.id === run?.owner)?.name;
  const failure = hasStatus(error, 404)
    ? error?.message
    : run && !run.owner && "It is no student’s.";
  const onShow = useSession(({ run, setAside }) => !!setAside && run?.id === id);
  useEffect(() => () => void stopWatching(), []);
  useEffect(() => {
    if (run && name) void watch(run, `This is ${name}’s run, which you are only watching.`);
  }, [run, name]);
  if (failure) {
    return (
      <EmptyState
        m="auto"
        icon={<IconEyeOff />}
        variant="light"
        title="That run can’t be shown"
        description={failure}
      >
        <EmptyState.Actions>
          <Back />
        </EmptyState.Actions>
      </EmptyState>
    );
  }
  if (!run || !name || !onShow) return <Awaited error={error?.message} height={320} />;
  return <Playground strip={<WatchingStrip run={run} name={name} />} />;
}

const Back = () => (
  <Button component="a" href="#/class" size="compact-sm">
    Back to the class
  </Button>
);

function WatchingStrip({ run, name }: { run: Run; name: string }) {
  const spec = useSpec();
  const params = { query: { student: run.owner } };
  const others =
    useApi(["student's runs", run.owner], () => api.GET("/api/runs", { params }), POLLED).data
      ?.runs ?? [];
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
